"""Cards as HTML. It holds no secret, so readers who see the same card share one rendering."""

import functools
from collections.abc import Iterable, Mapping
from datetime import datetime

from django.utils.safestring import SafeString

from feed.pages import stencils
from feed.posts import text
from feed.posts.cards import Card


def for_list(cards: Iterable[Card], *, signed_in: bool, reasons: Mapping[int, str]) -> SafeString:
    return SafeString(
        "".join(
            # One character more than an excerpt tells whether there is more to read.
            _listed(
                *_parts(card, card.body[: text.EXCERPT_CHARACTERS + 1]),
                signed_in,
                reasons.get(card.id, ""),
            )
            for card in cards
        )
    )


def for_post(card: Card, *, signed_in: bool) -> SafeString:
    """The whole text, and exact numbers."""
    return _card(*_parts(card, card.body), signed_in, whole=True)


def _parts(card: Card, body: str) -> tuple[int, str, str, str, str, datetime, bool, int, int, bool]:
    author = card.author
    return (
        card.id,
        author.username,
        author.display_name,
        card.title,
        body,
        card.created_at,
        card.edited_at is not None,
        card.like_count,
        card.view_count,
        card.liked,
    )


def _card(
    post_id: int,
    username: str,
    display_name: str,
    title: str,
    body: str,
    created_at: datetime,
    edited: bool,
    likes: int,
    views: int,
    liked: bool,
    signed_in: bool,
    reason: str = "",
    *,
    whole: bool = False,
) -> SafeString:
    shown = body if whole else text.excerpt(body)
    exact_likes, exact_views = f"{likes:,}", f"{views:,}"
    values = {
        "id": post_id,
        "url": stencils.url("post", post_id),
        "profile_url": stencils.url("profile", username),
        "username": username,
        "name": display_name or f"@{username}",
        **text.avatar(username, display_name),
        "title": title,
        "body": text.paragraphs(shown),
        "time": created_at.isoformat(timespec="seconds"),
        "date": f"{created_at.day} {created_at:%b %Y}",
        "reason": reason,
        "like_count": likes,
        "likes": exact_likes if whole else text.short_number(likes),
        "exact_likes": exact_likes,
        "like_noun": text.noun(likes, "like"),
        "views": exact_views if whole else text.short_number(views),
        "exact_views": exact_views,
        "view_noun": text.noun(views, "view"),
    }
    return stencils.fill(
        "parts/card.html",
        values,
        whole=whole,
        named=bool(display_name),
        titled=bool(title),
        shortened=shown != body,
        edited=edited,
        liked=liked,
        signed_in=signed_in,
        explained=bool(reason),
    )


# The key is all that the card shows, so an entry is never stale. Each is a few kilobytes.
_listed = functools.lru_cache(maxsize=2048)(_card)
