"""Sources in the admin, for superusers: settings, keys, the signing secret, and items."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.utils.html import format_html
from django.utils.text import Truncator

from engagement.storage import batches, pagination, sql
from feed.http import links
from feed.models import Post, Source, User
from feed.moderation import access, bounded_counts, decisions, formatting, unsent
from feed.moderation.admin.base import ListAdmin
from feed.moderation.admin.lists import Unindexed
from feed.sources import browsers, forms, ids, items, keys, sources

MAX_DELETED = 200
LATEST_LIKES = 1_000


@admin.register(Source)
class SourceAdmin(admin.ModelAdmin):
    """Its own pages: Django's would also list imported communities, and offer to delete."""

    def get_urls(self) -> list[Any]:
        pages = {
            "changelist": ("", self.list_page),
            "add": ("add/", self.add_page),
            "change": ("<str:name>/change/", self.source_page),
            "items": ("<str:name>/items/", self.items_page),
        }
        return [
            path(route, self.for_superusers(view), name=f"feed_source_{name}")
            for name, (route, view) in pages.items()
        ]

    def for_superusers(self, view: Any) -> Any:
        def guarded(request: HttpRequest, name: str | None = None) -> HttpResponse:
            if not self.has_change_permission(request):
                raise PermissionDenied("Only a superuser can manage sources.")
            if name is None:
                return view(request)
            if source := sources.find(name):
                return view(request, source)
            raise Http404

        return self.admin_site.admin_view(guarded)

    def render(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        context = self.admin_site.each_context(request) | context
        return TemplateResponse(request, f"admin/sources/{template}.html", context)

    def list_page(self, request: HttpRequest) -> HttpResponse:
        after, size = request.GET.get("after", "").replace("\0", ""), ListAdmin.list_per_page
        later = Source.objects.filter(unlisted=True, name__gt=after).order_by("name")
        rows = list(later.annotate(key_count=Count("keys"))[: size + 1])
        last = rows[size:] and rows[size - 1]
        return self.render(request, "list", title="Sources", sources=rows[:size], last=last)

    def add_page(self, request: HttpRequest) -> HttpResponse:
        form = forms.NewSourceForm(request.POST or None, Source())
        try:
            if form.is_valid():
                return redirect("admin:feed_source_change", form.create().name)
        except ValidationError as error:
            form.add_error("name", error)
        return self.render(request, "add", title="Add a source", form=form)

    def source_page(self, request: HttpRequest, source: Source) -> HttpResponse:
        do, new_key = request.POST.get("do"), None
        form = forms.SettingsForm(request.POST if do == "save" else None, source)
        key_form = forms.KeyForm(request.POST if do == "key" else None, label_suffix="")
        with transaction.atomic():
            if form.is_valid():
                form.save(source.name)
                return _done(request, "The settings are saved.")
            if do == "revoke":
                _revoke(source, request.POST.get("key"))
                return _done(request, "That key no longer works.")
            if (key_form.is_valid() or do == "secret") and _is_repeat(request):
                return _done(request, "That was done already.")
            if do == "secret":
                sources.renew_secret(source.name)
                return _done(request, "The secret is replaced, and older tokens no longer work.")
            if key_form.is_valid():
                new_key = keys.issue(source=source.name, name=key_form.cleaned_data["name"])
                key_form = forms.KeyForm(label_suffix="")
        guests = User.objects.filter(source=source, unlisted=True, signed_up=True)
        return self.render(
            request,
            "source",
            title=source.name,
            source=source,
            form=form,
            key_form=key_form,
            new_key=new_key,
            keys=source.keys.order_by("-pk"),
            origin=links.origin(request),
            guests=bounded_counts.count(guests, 10_000),
            unclaimed=browsers.unclaimed(source),
        )

    def items_page(self, request: HttpRequest, source: Source) -> HttpResponse:
        context = {"source": source, "title": f"Items of {source.name}"}
        return ItemAdmin(source, self.admin_site).changelist_view(request, context)


def _done(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect(request.get_full_path())


def _is_repeat(request: HttpRequest) -> bool:
    key = unsent.key_of(request)
    return bool(key and decisions.is_repeat(access.user(request), key.form_id))


def _revoke(source: Source, key_id: str | None) -> None:
    try:
        keys.revoke(source=source.name, key_id=pagination.before_id(key_id))
    except ValidationError:
        raise Http404 from None


class MadeBy(Unindexed):
    title = "Made by"
    parameter_name = "by"
    options = {
        "browser": ("A browser", Q(unclaimed=True)),
        "backend": ("The backend", Q(unclaimed=False)),
    }


# `batches.under` explains the ANY.
GUEST_LIKES = f"""
SELECT item.id, count(*), count(*) FILTER (
    WHERE (SELECT signed_up FROM feed_user WHERE id = user_id)
) FROM unnest(%(posts)s::bigint[]) item (id), LATERAL (
    SELECT user_id FROM engagement_like WHERE post_id = ANY(ARRAY[item.id])
    ORDER BY post_id DESC, id DESC LIMIT {LATEST_LIKES + 1}
) latest GROUP BY item.id
"""


class ItemAdmin(ListAdmin):
    """One source's items. It is made for each request, and is not registered."""

    change_list_template = "admin/sources/items.html"
    when_empty = "There are no items. A page's first view makes one."
    ordering = ["-created_at", "-id"]
    list_display = ["summary", "like_count", "from_guests", "view_count", "age"]
    list_filter = [MadeBy]
    search_fields = ["external_id"]
    search_help_text = "An item's whole id."

    def __init__(self, source: Source, admin_site: admin.AdminSite) -> None:
        super().__init__(Post, admin_site)
        self.source = source.name
        self.author = User.objects.get(username=sources.author_name(source.name))

    def get_queryset(self, request: HttpRequest) -> QuerySet[Post]:
        return Post.objects.filter(author=self.author, deleted_at=None).defer("html")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Post], search_term: str
    ) -> tuple[QuerySet[Post], bool]:
        if not search_term:
            return queryset, False
        wanted = list(filter(ids.is_valid, {search_term, search_term.strip()}))
        return queryset.filter(pk__in=items.find(self.source, wanted).values()), False

    def decorate(self, request: HttpRequest, rows: list[Post]) -> None:
        bounded_counts.add_counts(rows)
        with batches.by_index():
            found = sql.rows(GUEST_LIKES, {"posts": sql.array(row.pk for row in rows)})
        self.likers = {post_id: (read, guests) for post_id, read, guests in found}

    @admin.display(description="Item")
    def summary(self, item: Post) -> str:
        states = {("From a browser", "plain"): item.unclaimed, ("Hidden", "bad"): item.hidden_at}
        return format_html(
            '<bdi class="headline">{}</bdi>{} <bdi class="aside">{}</bdi>',
            item.external_id,
            formatting.badges(state for state, holds in states.items() if holds),
            Truncator(item.title).chars(80),
        )

    @admin.display(description="Likes")
    def like_count(self, item: Any) -> str:
        return f"{item.numbers.likes:,}"

    def from_guests(self, item: Post) -> str:
        read, guests = self.likers.get(item.pk, (0, 0))
        return f"{guests:,}" if read <= LATEST_LIKES else f"{guests / read:.0%} of the latest"

    @admin.display(description="Views")
    def view_count(self, item: Any) -> str:
        return f"{item.numbers.views:,}"

    @admin.display(description="Made")
    def age(self, item: Post) -> str:
        return formatting.ago(item.created_at)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        return {"delete": (ItemAdmin.delete_items, "delete", "Delete")}

    def delete_items(self, request: HttpRequest, rows: QuerySet[Post]) -> HttpResponse:
        with batches.by_index():
            chosen = list(rows[: MAX_DELETED + 1])
        if "confirmed" in request.POST:
            for item in chosen[:MAX_DELETED]:
                items.delete(source=self.source, external_id=item.external_id or "")
            return _done(
                request, f"{formatting.counted(len(chosen[:MAX_DELETED]), 'item')} deleted."
            )
        if chosen[MAX_DELETED:]:
            messages.warning(request, f"Only the first {MAX_DELETED} are taken at a time.")
        context = {"title": "Delete these items?", "items": chosen[:MAX_DELETED]}
        context |= self.admin_site.each_context(request)
        return TemplateResponse(request, "admin/sources/delete.html", context)
