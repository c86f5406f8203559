"""What the moderation admins share: bounded lists, bulk actions and edit forms."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet, TextField
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from engagement.storage import batches
from feed.moderation import access, confirming, decisions, fields, formatting, notices, roles
from feed.moderation.actions import ACTIONS, Action, Kind
from feed.moderation.admin.lists import KeysetList
from feed.moderation.models import Entry
from ranking.search.search import MAX_QUERY


class ListAdmin(access.ForModerators, admin.ModelAdmin):
    """A list whose rows lead to posts and accounts, and have no page of their own."""

    change_list_template = "admin/moderation/list.html"
    list_display_links = None
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER
    sortable_by = ()
    # Paging is by these fields. Each must descend, and the last must be unique.
    ordering = ["-id"]

    heading = ""
    introduction = ""
    # Links to other lists: each one's text, and the name of its view.
    related: Sequence[tuple[str, str]] = ()
    when_empty = "Nothing here."
    # Each bulk action: its kind, its label, and the column that holds the ids to act on.
    bulk: Sequence[tuple[Kind, str, str]] = ()

    def decorate(self, request: HttpRequest, rows: list[Any]) -> None:
        """Fetch, for the whole page at once, what the columns need."""

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> Any:
        return KeysetList

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        # Django would let an address filter by any column, indexed or not, secret or not.
        filters: Any = self.list_filter
        return any(lookup == spec.parameter_name for spec in filters)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        return {
            str(kind): (_bulk_action(ACTIONS[kind], column), str(kind), label)
            for kind, label, column in self.bulk
            if decisions.may_take(ACTIONS[kind], access.user(request))
        }

    def get_urls(self) -> list[Any]:
        return [url for url in super().get_urls() if str(url.name).endswith("_changelist")]


def _bulk_action(action: Action, column: str) -> Any:
    def ask(model_admin: ListAdmin, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponse:
        most = decisions.MAX_ITEMS
        with batches.by_index():
            ids = list(rows.values_list(column, flat=True)[: most + 1])
        if len(ids) > most:
            messages.warning(request, f"Only the first {most:,} are taken at a time.")
        back = request.get_full_path()
        return confirming.respond(request, action, ids[:most], back=back, submitted=False)

    return ask


class SubjectAdmin(ListAdmin):
    """Posts or accounts: each has a page with its evidence, its actions and its log."""

    formfield_overrides = {TextField: {"form_class": fields.MultilineField}}
    view_on_site = False
    deletion: Kind
    # The actions offered on its page, where they apply.
    offered: Sequence[Kind]
    log_filter: str
    # The notification of an edit that replaced some text.
    edit_notice: str

    def evidence(self, request: HttpRequest, subject: Any) -> dict[str, Any]:
        raise NotImplementedError

    def find(self, request: HttpRequest, term: str) -> list[int]:
        raise NotImplementedError

    def save_changes(self, subject: Any, changes: dict[str, Any]) -> dict[str, str]:
        """Write an edit form's `changes`. Returns the public text that they replaced."""
        raise NotImplementedError

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        term = search_term.strip()
        if len(term) > MAX_QUERY:
            messages.error(request, f"Search for at most {MAX_QUERY} characters.")
            return queryset.none(), False
        return queryset.filter(pk__in=self.find(request, term)) if term else queryset, False

    def get_urls(self) -> list[Any]:
        return admin.ModelAdmin.get_urls(self)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(deleted_at=None, unlisted=False)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        moderator = access.user(request)
        if not moderator.is_moderator:
            return False
        if obj is None or moderator.is_superuser:
            return True
        barred = roles.out_of_reach(moderator, self.model)
        return not self.model.objects.filter(barred, pk=obj.pk).exists()

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if subject := kwargs.get("obj"):
            entries = batches.under(
                Entry.objects.order_by("-pk"), f"{self.log_filter}_id", subject.pk
            )
            with batches.by_index():
                log = list(entries.prefetch_related("decision")[:10])
            context |= self.evidence(request, subject) | {
                "title": formatting.label(subject),
                "subtitle": None,
                "buttons": self._buttons(request, subject.pk),
                "log": log,
                "log_url": self._log_url(subject.pk),
            }
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        log = partial(decisions.log, model=self.model, ids=[obj.pk], moderator=access.user(request))
        if not change:
            log(Kind.CREATE, reason="Made in the admin.")
        elif form.changes:
            replaced = self.save_changes(obj, form.changes)
            reason = f"{form.cleaned_data['reason']} (changed: {', '.join(form.changes)})"
            message = form.cleaned_data["message"]
            decision = log(Kind.EDIT, reason=reason, message=message)
            if replaced:
                decision.entries.update(replaced=replaced)
            if replaced or message:
                notices.tell_affected(decision, self.edit_notice)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """`save_changes` has saved those that changed."""

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        """`save_model` writes to the moderators' log instead of Django's."""

    log_change = log_addition

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        return redirect(self._log_url(self._find(request, object_id).pk))

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        # Django's own page would load every like and view to list them.
        return confirming.respond(
            request,
            ACTIONS[self.deletion],
            [self._find(request, object_id).pk],
            back=self._list_url(),
            submitted=request.method == "POST",
        )

    def _find(self, request: HttpRequest, object_id: str) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if not (subject := self.get_object(request, object_id)):
            raise Http404
        return subject

    def _buttons(self, request: HttpRequest, pk: int) -> list[tuple[Action, str]]:
        moderator = access.user(request)
        backs = dict.fromkeys(self.offered, request.path) | {self.deletion: self._list_url()}
        return [
            (ACTIONS[kind], confirming.url(kind, pk, back=back))
            for kind, back in backs.items()
            if decisions.may_take(ACTIONS[kind], moderator)
            and decisions.targets(ACTIONS[kind], moderator, [pk]).exists()
        ]

    def _list_url(self) -> str:
        return formatting.url(f"feed_{self.opts.model_name}_changelist")

    def _log_url(self, pk: int) -> str:
        return formatting.url("moderation_entry_changelist", **{self.log_filter: pk})
