"""Lists of posts. Each view chooses the order; `show` does the rest."""

from typing import Any, Protocol
from urllib.parse import urlencode

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from feed.accounts import accounts, follows
from feed.pages import decorators, markup
from feed.posts import cards, timelines


class Order(Protocol):
    @property
    def ids(self) -> list[int]: ...

    @property
    def next_cursor(self) -> str | None: ...


@require_safe
@decorators.page
def latest(request: HttpRequest) -> HttpResponse:
    return show(request, "latest", timelines.latest(cursor=request.GET.get("cursor")))


@require_safe
@login_required
@decorators.page
def following(request: HttpRequest) -> HttpResponse:
    reader_id = decorators.member(request).pk
    order = timelines.following(reader_id=reader_id, cursor=request.GET.get("cursor"))
    return show(request, "following", order)


@require_safe
@login_required
@decorators.page
def liked(request: HttpRequest) -> HttpResponse:
    order = timelines.liked(
        reader_id=decorators.member(request).pk, cursor=request.GET.get("cursor")
    )
    return show(request, "liked", order)


@require_safe
@decorators.page
def profile(request: HttpRequest, username: str) -> HttpResponse:
    if not (author := accounts.find(username)):
        raise Http404
    reader_id = request.user.pk
    return show(
        request,
        "profile",
        timelines.latest(author_id=author.pk, cursor=request.GET.get("cursor")),
        author=author,
        own=author.pk == reader_id,
        followed=reader_id and follows.exists(follower_id=reader_id, followed_id=author.pk),
    )


def show(
    request: HttpRequest,
    name: str,
    order: Order,
    *,
    reasons: dict[int, str] | None = None,
    keep: dict[str, str] | None = None,
    status: int = 200,
    **context: Any,
) -> HttpResponse:
    """`keep` is the part of the query string that the next page needs too."""
    reader_id = request.user.pk
    shown = cards.for_list(order.ids, reader_id=reader_id)
    context |= {
        "section": name,
        "cards": markup.for_list(shown, signed_in=reader_id is not None, reasons=reasons or {}),
        "continued": bool(request.GET.get("cursor")),
        "next_page": order.next_cursor and urlencode((keep or {}) | {"cursor": order.next_cursor}),
    }
    return render(request, f"lists/{name}.html", context, status=status)
