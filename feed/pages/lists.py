"""The pages that list posts. Each shows one function of `feed.posts.lists`."""

import contextlib
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from engagement.visibility import PostUnavailable
from feed.accounts import accounts
from feed.pages import decorators
from feed.posts import cards, lists, tags, threads
from feed.site import pins

TOP_DEFAULTS = {"period": "week", "by": "likes", "tag": "", "author": ""}


@decorators.read_page
def latest(request: HttpRequest) -> HttpResponse:
    reader_id, wanted = request.user.pk, paging(request)
    page = lists.latest(reader_id=reader_id, paging=wanted)
    on_top = pins.listed(reader_id=reader_id)
    shows_pins = on_top and not wanted.cursor
    pinned = cards.for_list(on_top, reader_id=reader_id, excerpts=True) if shows_pins else []
    rest = [card for card in page.cards if card.id not in on_top]
    return show(request, "latest", page, pinned=pinned, cards=rest)


@decorators.members_page
def following(request: HttpRequest) -> HttpResponse:
    page = lists.following(reader_id=decorators.member(request).pk, paging=paging(request))
    return show(request, "following", page)


@decorators.members_page
def liked(request: HttpRequest) -> HttpResponse:
    page = lists.liked(reader_id=decorators.member(request).pk, paging=paging(request))
    return show(request, "liked", page)


@decorators.read_page
def tagged(request: HttpRequest, tag: str) -> HttpResponse:
    if not tags.is_valid(tag := tags.key(tag)):
        raise Http404
    page = lists.latest(reader_id=request.user.pk, tag=tag, paging=paging(request))
    address = request.build_absolute_uri(tags.path(tag))
    return show(request, "tag", page, tag=tag, address=address)


@decorators.read_page
def trending(request: HttpRequest) -> HttpResponse:
    page = lists.trending(reader_id=request.user.pk, paging=paging(request))
    return show(request, "trending", page, reasons=page.order.reasons)


@decorators.read_page
def for_you(request: HttpRequest) -> HttpResponse:
    page = lists.for_you(reader_id=request.user.pk, paging=paging(request))
    return show(request, "for_you", page, reasons=page.order.reasons)


@decorators.read_page
def top(request: HttpRequest) -> HttpResponse:
    chosen = {name: request.GET.get(name) or default for name, default in TOP_DEFAULTS.items()}
    tag, author = chosen["tag"] and tags.key(chosen["tag"]), None
    if chosen["tag"] and not tags.is_valid(tag):
        raise Http404
    if chosen["author"] and not (author := accounts.find(chosen["author"])):
        raise Http404
    page = lists.top(
        period=chosen["period"],
        by=chosen["by"],
        tag=tag,
        author_id=author.pk if author else None,
        reader_id=request.user.pk,
        paging=paging(request),
    )
    keep = {name: value for name, value in chosen.items() if value}
    return show(request, "top", page, keep=keep, chosen=keep, tag=tag, author=author)


def landing(reply_id: int, *, reader_id: int) -> str:
    """Where to read a reply in context: on its thread's first page, or else on its own."""
    post_id = reply_id
    with contextlib.suppress(PostUnavailable):
        root_id = threads.place(reply_id, reader_id=reader_id).root_id
        threads.place(root_id, reader_id=reader_id)  # A thread can outlive its first post.
        if reply_id in lists.replies(root_id, sort=threads.SORTS[0], reader_id=reader_id).order.ids:
            post_id = root_id
    return f"{reverse('post', args=[post_id])}#post-{reply_id}"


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
