"""The queues that the rules against spam fill: held posts and flagged accounts."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet, prefetch_related_objects
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html

from feed.models import Post
from feed.moderation import bounded_counts, confirming, formatting
from feed.moderation.actions import ACTIONS, Kind
from feed.moderation.admin.base import ListAdmin
from feed.moderation.admin.queues import QueueAdmin
from feed.moderation.models import HeldPost
from feed.posts import held
from feed.spam import standing
from feed.spam.models import Standing


@admin.register(HeldPost)
class HeldAdmin(QueueAdmin):
    introduction = (
        "New accounts' posts that repeat a text or a link. Other members cannot see them, and"
        " nobody is notified of one until you approve it."
    )
    when_empty = "No posts are held."
    list_display = ["summary", "why", "decide"]
    usual = [Kind.APPROVE, Kind.REJECT]
    bulk = [
        (Kind.APPROVE, "Approve", "pk"),
        (Kind.REJECT, "Reject", "pk"),
        (Kind.TRUST, "Trust the authors", "author_id"),
        (Kind.SUSPEND, "Suspend the authors", "author_id"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Post]:
        return held.waiting()

    def decorate(self, request: HttpRequest, rows: list[Any]) -> None:
        prefetch_related_objects(rows, "author", "images")
        for row in rows:
            row.post, row.post_id = row, row.pk
        self.add_buttons(request, rows)

    @admin.display(description="Held because")
    def why(self, post: Post) -> str:
        return post.held_for


@admin.register(Standing)
class FlaggedAdmin(ListAdmin):
    introduction = (
        "New accounts that used up an allowance, or had a post held. An eager newcomer can look"
        " the same, so a flag changes nothing until you decide."
    )
    when_empty = "No accounts are flagged."
    list_display = ["who", "why", "written", "decide"]
    usual = [Kind.SUSPEND, Kind.TRUST, Kind.UNFLAG]
    bulk = [(kind, ACTIONS[kind].button, "account_id") for kind in usual]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Standing]:
        return standing.flagged()

    def decorate(self, request: HttpRequest, rows: list[Any]) -> None:
        prefetch_related_objects(rows, "account")
        bounded_counts.add_activity([row.account for row in rows])
        back = request.get_full_path()
        for row in rows:
            row.buttons = [
                (ACTIONS[kind].button, confirming.url(kind, row.account_id, back=back))
                for kind in self.usual
            ]

    @admin.display(description="Account")
    def who(self, row: Standing) -> str:
        return format_html(
            '{}<p class="aside">{} old</p><p class="text" dir="auto">{}</p>',
            formatting.account(row.account),
            formatting.duration(timezone.now() - row.account.created_at),
            row.account.bio,
        )

    @admin.display(description="Flagged because")
    def why(self, row: Any) -> str:
        when = formatting.ago(row.flagged_at)
        return format_html('{}<p class="aside">{}</p>', row.flagged_for, when)

    @admin.display(description="Posts")
    def written(self, row: Any) -> str:
        theirs = formatting.url("feed_post_changelist", author=row.account_id)
        return formatting.link(theirs, row.account.post_total)

    def decide(self, row: Any) -> str:
        return formatting.buttons(row.buttons)
