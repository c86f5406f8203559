"""A post's page: what the post answers, the post, and the thread beneath it."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from engagement.visibility import PostUnavailable
from feed.models import Mute
from feed.pages import compose, decorators
from feed.posts import cards, held, lists, threads
from feed.posts.cards import Card

# Deeper replies would leave a phone no room for their text, so they say whom they answer instead.
MAX_INDENT = 4
RELATED = lists.Paging(limit=5, excerpts=True)


class Row(NamedTuple):
    card: Card | None  # None for the gap that a reply has left.
    indent: int
    placed: bool  # The indentation alone shows what it answers.


@decorators.read_page
def post(request: HttpRequest, post_id: int) -> HttpResponse:
    reader_id, cursor = request.user.pk, request.GET.get("cursor")
    sort = request.GET.get("sort") or threads.SORTS[0]
    try:
        card = cards.for_post(post_id, reader_id=reader_id)
    except PostUnavailable:
        if held.is_own(post_id, author_id=reader_id):
            return redirect("held")
        raise
    place = threads.place(post_id, reader_id=reader_id)
    page = lists.replies(post_id, sort=sort, reader_id=reader_id, paging=lists.Paging(cursor))
    following = page.order.next_cursor
    context = {
        "card": card,
        "place": place,
        "form": compose.BLANK_REPLY if reader_id and not place.refusal else None,
        "above": _above(card, place, reader_id),
        "rows": list(rows(post_id, page)),
        # On a reply's page, a block may be by that reply's author alone.
        "answerable": not (place.locked or place.orphaned or (place.blocked and not place.depth)),
        "related": [] if card.reply_to else _related(post_id, reader_id),
        "sort": sort,
        "sorts": threads.SORTS,
        "continued": bool(cursor),
        "next_page": following and urlencode({"sort": sort, "cursor": following}),
        "address": request.build_absolute_uri(reverse("post", args=[post_id])),
        "own": card.author_id == reader_id,
        "moderator": request.user.is_authenticated and request.user.is_moderator,
    }
    return render(request, "posts/post.html", context)


def rows(post_id: int, page: lists.CardPage[threads.Thread]) -> Iterator[Row]:
    """A page of replies as it is drawn, with one gap for each missing reply that was answered."""
    drawn: set[int | None] = {post_id}
    for card in page.cards:
        level = page.order.depths[card.id] - 1
        if card.reply_to not in drawn and card.reply_to_username is None:
            drawn.add(card.reply_to)
            yield Row(None, min(level - 1, MAX_INDENT), placed=True)
        yield Row(card, min(level, MAX_INDENT), card.reply_to in drawn and level < MAX_INDENT)
        drawn.add(card.id)


def _related(post_id: int, reader_id: int | None) -> list[Card]:
    return lists.related(post_id, reader_id=reader_id, paging=RELATED, optional=True).cards


def _above(card: Card, place: threads.Place, reader_id: int | None) -> list[Card | None]:
    """The start of a reply's thread, then what it answers. None for one that is gone or muted."""
    if card.reply_to is None:
        return []
    wanted = list(dict.fromkeys([place.root_id, card.reply_to]))
    found = cards.for_list(wanted, reader_id=reader_id, excerpts=True)
    mutes = Mute.objects.filter(user=reader_id, target__in=[one.author_id for one in found])
    muted = set(mutes.values_list("target", flat=True)) if reader_id else ()
    shown = {one.id: one for one in found if one.author_id not in muted}
    return [shown.get(post_id) for post_id in wanted]
