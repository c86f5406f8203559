from typing import Any

from django.contrib import admin
from django.db.models import Q, prefetch_related_objects
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.html import format_html

from feed.models import Post, User
from feed.moderation import confirming, formatting
from feed.moderation.actions import Kind
from feed.moderation.admin.base import ListAdmin
from feed.moderation.admin.lists import Choices, scope
from feed.moderation.models import Decision, Entry


class OfKind(Choices):
    title = "Show"
    parameter_name = "kind"
    options = {kind.value: (kind.label, Q(kind=kind)) for kind in Kind}


@admin.register(Entry)
class LogAdmin(ListAdmin):
    introduction = "Every decision, once for each post or account. Nobody can change or delete it."
    when_empty = "No decisions here."
    list_display = ["when", "who", "what", "item", "why", "undo"]
    list_filter = [
        scope("On", "post", "post_id", Post),
        scope("On", "account", "account_id", User),
        scope("By", "moderator", "moderator_id", User),
        scope("Part of", "decision", "decision_id", Decision),
        OfKind,
    ]

    def decorate(self, request: HttpRequest, rows: list[Any]) -> None:
        prefetch_related_objects(rows, "decision")
        previous = None
        for entry in rows:
            entry.undo_url = entry.decision_id != previous and confirming.undo_url(
                entry.decision, back=request.get_full_path()
            )
            previous = entry.decision_id

    @admin.display(description="When (UTC)")
    def when(self, entry: Entry) -> str:
        return formatting.moment(entry.decision.created_at)

    def who(self, entry: Entry) -> str:
        theirs = formatting.url("moderation_entry_changelist", moderator=entry.moderator_id)
        return formatting.link(theirs, entry.decision.moderator_name)

    def what(self, entry: Entry) -> str:
        if entry.decision.size == 1:
            return entry.get_kind_display()
        together = formatting.url("moderation_entry_changelist", decision=entry.decision_id)
        return formatting.link(
            together, f"{entry.get_kind_display()} (1 of {entry.decision.size:,})"
        )

    def item(self, entry: Entry) -> str:
        if entry.kind in (Kind.DELETE_POST, Kind.DELETE_ACCOUNT):
            return entry.label
        if entry.post_id:
            return formatting.link(formatting.url("feed_post_change", entry.post_id), entry.label)
        return formatting.link(formatting.url("feed_user_change", entry.account_id), entry.label)

    def why(self, entry: Entry) -> str:
        details = render_to_string("admin/moderation/parts/entry.html", {"entry": entry})
        return format_html("<bdi>{}</bdi>{}", entry.decision.reason, details)

    def undo(self, entry: Any) -> str:
        label = "Undo" if entry.decision.size == 1 else f"Undo all {entry.decision.size:,}"
        return formatting.buttons([(label, entry.undo_url)] if entry.undo_url else [])
