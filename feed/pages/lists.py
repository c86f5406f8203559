"""The pages that list posts. Each shows one function of `feed.posts.lists`."""

from typing import Any
from urllib.parse import urlencode

from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from engagement.storage.pagination import Page
from feed.pages import decorators
from feed.posts import lists
from ranking.search import embeddings

SORTS = {"best": "Best", "relevance": "Closest match", "newest": "Newest"}
NOTHING = lists.CardPage([], Page([], None))


@require_safe
@decorators.page
def latest(request: HttpRequest) -> HttpResponse:
    return show(request, "latest", lists.latest(reader_id=request.user.pk, paging=paging(request)))


@require_safe
@login_required
@decorators.page
def following(request: HttpRequest) -> HttpResponse:
    page = lists.following(reader_id=decorators.member(request).pk, paging=paging(request))
    return show(request, "following", page)


@require_safe
@login_required
@decorators.page
def liked(request: HttpRequest) -> HttpResponse:
    page = lists.liked(reader_id=decorators.member(request).pk, paging=paging(request))
    return show(request, "liked", page)


@require_safe
@decorators.page
def trending(request: HttpRequest) -> HttpResponse:
    page = lists.trending(reader_id=request.user.pk, paging=paging(request))
    return show(request, "trending", page, reasons=page.order.reasons)


@require_safe
@decorators.page
def search(request: HttpRequest) -> HttpResponse:
    query, sort = request.GET.get("q", "").strip(), request.GET.get("sort") or "best"
    context: dict[str, Any] = {"query": query, "sort": sort, "sorts": SORTS}
    if not query:
        return show(request, "search", NOTHING, **context)
    decorators.spend(request, "search")
    try:
        page = lists.search(query, sort=sort, reader_id=request.user.pk, paging=paging(request))
    except ValidationError as error:
        return show(request, "search", NOTHING, status=400, problems=error.messages, **context)
    if not page.order.by_meaning:
        context["model"] = embeddings.status()
    return show(request, "search", page, keep={"q": query, "sort": sort}, **context)


def paging(request: HttpRequest) -> lists.Paging:
    return lists.Paging(request.GET.get("cursor"), excerpts=True)


def show(
    request: HttpRequest,
    name: str,
    page: lists.CardPage[Any],
    *,
    keep: dict[str, str] | None = None,
    status: int = 200,
    **context: Any,
) -> HttpResponse:
    """`keep` is the part of the query string that the next page needs too."""
    cursor = page.order.next_cursor
    shared = {
        "section": name,
        "cards": page.cards,
        "order": page.order,
        "reasons": {},
        "continued": bool(request.GET.get("cursor")),
        "next_page": cursor and urlencode((keep or {}) | {"cursor": cursor}),
    }
    return render(request, f"lists/{name}.html", shared | context, status=status)
