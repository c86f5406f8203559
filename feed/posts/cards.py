"""A post as readers get it, on a page or as JSON: its text, its counts and their own like."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Any, Literal, TypedDict

from django.conf import settings

from engagement import counts, visibility
from engagement.storage import sql
from engagement.visibility import PostUnavailable
from feed.images import addresses
from feed.posts import rendering


@dataclass(frozen=True)
class Author:
    username: str
    display_name: str
    avatar_url: str | None


@dataclass(frozen=True)
class Picture:
    url: str
    thumbnail_url: str
    width: int
    height: int
    alt: str
    id: int


@dataclass(frozen=True)
class Card:
    """To add a field, put it last, and its column last in CARDS.

    JSON leaves out a field whose name starts with an underscore.
    """

    id: int
    url: str
    _author_id: int
    author: Author
    like_count: int
    view_count: int
    counts: counts.Source
    reply_count: int
    title: str
    body: str
    format: Literal["plain", "markdown"]
    html: str
    _shortened: bool
    tags: tuple[str, ...]
    images: tuple[Picture, ...]
    external_id: str | None
    created_at: datetime
    edited_at: datetime | None
    liked: bool
    reply_to: int | None
    _reply_to_username: str | None

    @property
    def author_id(self) -> int:
        return self._author_id

    @property
    def shortened(self) -> bool:
        """Whether `html` is only an excerpt."""
        return self._shortened

    @property
    def reply_to_username(self) -> str | None:
        """Whose post it answers. None if that is gone, or muted by the reader."""
        return self._reply_to_username


@dataclass(frozen=True)
class Explained(Card):
    reason: str  # Why it is in this list.


@dataclass(frozen=True)
class Noted(Card):
    """For its author, of a post that is held or folded."""

    held: bool
    notice: str


class Tally(TypedDict):
    id: int
    like_count: int
    view_count: int
    reply_count: int
    liked: bool


class TooLarge(Exception):
    """A post's text has more bytes than the caller allowed."""


# A scalar subquery probes the unique index. EXISTS may instead hash all that the reader ever liked.
LIKED = """(
    SELECT true FROM engagement_like WHERE user_id = %(reader)s::bigint AND post_id = post.id
) IS NOT NULL"""
CHOSEN = "post.id = ANY((SELECT %(posts)s::bigint[])::bigint[])"
WANTED = f"{CHOSEN} AND {visibility.READABLE}"
OWN_HELD = f"{CHOSEN} AND author_id = %(reader)s::bigint AND held_for <> '' AND deleted_at IS NULL"
# HTML that is not stored yet is taken to be as long as its text.
SIZE = "octet_length(body) + octet_length(coalesce(html, body))"
FITS = f"{SIZE} <= %(size)s::int"
WHOLE = f"CASE WHEN {FITS} THEN body END, CASE WHEN {FITS} THEN html END, false"
# An excerpt needs the body only while its HTML is not stored.
EXCERPT = """
CASE WHEN html IS NULL THEN substr(body, 1, 5000) ELSE '' END,
CASE WHEN excerpt_html = '' THEN html ELSE excerpt_html END, excerpt_html <> ''
"""
IMAGES = """CASE WHEN has_images THEN (
    SELECT json_agg(json_build_array(key, width, height, alt, id) ORDER BY position)
    FROM images_image WHERE post_id = post.id
) END"""
PARENT_AUTHOR = f"""(
    SELECT (SELECT username FROM feed_user WHERE id = post.author_id)
    FROM (VALUES (post.parent_id)) parent (id) JOIN feed_post post USING (id)
    WHERE {visibility.LISTED}
)"""
# The LIMIT keeps Postgres from making it a join, which stale statistics can turn inside out.
CARDS = f"""
SELECT post.id, author_id, username, display_name, avatar, title, {{text}}, format,
       nullif(tags, '{{{{}}}}'), {IMAGES},
       post.external_id, post.created_at, edited_at, {LIKED},
       parent_id, CASE WHEN parent_id IS NOT NULL THEN {PARENT_AUTHOR} END{{more}}
FROM feed_post post, LATERAL (
    SELECT username, display_name, avatar FROM feed_user WHERE id = author_id LIMIT 1
) author
WHERE {{wanted}}
"""
WHOLE_CARDS = CARDS.format(text=WHOLE, wanted=WANTED, more="")
EXCERPT_CARDS = CARDS.format(text=EXCERPT, wanted=WANTED, more="")
HELD_CARDS = CARDS.format(text=WHOLE, wanted=OWN_HELD, more="")
ITEM_CARDS = CARDS.format(text=WHOLE, wanted=f"{CHOSEN} AND {visibility.ITEM}", more=", url")
TALLIES = f"SELECT post.id, {LIKED} FROM feed_post post WHERE {WANTED}"
FIELDS = [field.name for field in fields(Card)]
ANY_SIZE = 2**31 - 1
_author = functools.lru_cache(maxsize=4096)(Author)


def for_list(
    post_ids: Sequence[int],
    *,
    reader_id: int | None,
    source: str | None = None,
    excerpts: bool = False,
    size: int = ANY_SIZE,
) -> list[Card]:
    """The readable ones among these posts, in the given order, with display counts.

    With `excerpts`, `html` holds only the start, and `body` is not for showing.
    Without, it may raise `TooLarge`. A source's items are always whole.
    """
    if source is not None:
        return _items(post_ids, reader_id, source, size)
    rows = _readable(EXCERPT_CARDS if excerpts else WHOLE_CARDS, post_ids, reader_id, size=size)
    numbers = counts.for_list([row[0] for row in rows])
    site = settings.SITE_URL
    return [_card(site, numbers[row[0]], excerpts, *row) for row in rows]


def _items(post_ids: Sequence[int], reader_id: int | None, source: str, size: int) -> list[Card]:
    """An item's author is its source, and its address is on that site, or empty."""
    rows = _readable(ITEM_CARDS, post_ids, reader_id, size=size, source=source)
    numbers, author = counts.for_list([row[0] for row in rows]), Author(source, source, None)
    return [
        replace(_card(None, numbers[row[0]], False, *row), url=url, author=author)
        for *row, url in rows
    ]


def for_post(post_id: int, *, reader_id: int | None) -> Card:
    """One post with live counts, or `PostUnavailable`."""
    for row in _readable(WHOLE_CARDS, [post_id], reader_id, size=ANY_SIZE):
        return _card(settings.SITE_URL, counts.for_post(post_id), False, *row)
    raise PostUnavailable


def held(post_ids: Sequence[int], *, author_id: int | None) -> list[Card]:
    """Those among these posts that are this account's and wait for a moderator."""
    rows = _readable(HELD_CARDS, post_ids, author_id, size=ANY_SIZE)
    numbers = counts.for_list([row[0] for row in rows])
    return [_card(settings.SITE_URL, numbers[row[0]], False, *row) for row in rows]


def tallies(post_ids: Sequence[int], *, reader_id: int | None) -> list[Tally]:
    """Only the parts of `for_list` that change while a page is open."""
    liked = dict(_readable(TALLIES, post_ids, reader_id))
    numbers = counts.for_list(list(liked))
    return [
        Tally(
            id=pk,
            like_count=numbers[pk].likes,
            view_count=numbers[pk].views,
            reply_count=numbers[pk].replies,
            liked=liked[pk],
        )
        for pk in liked
    ]


FITTING = f"""
SELECT count(*) FROM (
    SELECT sum((SELECT {SIZE} FROM feed_post WHERE id = post_id)) OVER (ORDER BY nth)
    FROM unnest(%(posts)s::bigint[]) WITH ORDINALITY wanted (post_id, nth)
) running (size) WHERE size <= %(size)s
"""


def how_many_fit(post_ids: Sequence[int], size: int) -> int:
    """How many of these posts, from the first, have text of at most `size` bytes together."""
    [(count,)] = sql.prepared(FITTING, {"posts": sql.array(post_ids), "size": size})
    return max(count, 1)


def _readable(
    statement: str, post_ids: Sequence[int], reader_id: int | None, **others: object
) -> list[Any]:
    if not post_ids:
        return []
    parameters = {"posts": sql.array(post_ids), "reader": reader_id or 0, **others}
    found = {row[0]: row for row in sql.prepared(statement, parameters)}
    return [found.pop(post_id) for post_id in post_ids if post_id in found]


def _card(
    site_url: str | None,  # None for an item.
    numbers: counts.Counts,
    excerpt: bool,
    post_id: int,
    author_id: int,
    username: str,
    display_name: str,
    avatar: str,
    title: str,
    body: str | None,
    html: str | None,
    shortened: bool,
    format: Any,
    tags: list[str] | None,
    images: list[Any] | None,
    *as_they_are: Any,
) -> Card:
    if body is None:
        raise TooLarge
    if html is None and site_url is None:
        html = rendering.render_item(body=body, tags=[]).html
    elif html is None:  # It was written past `posts`, and the worker has not reached it yet.
        html, start, tags, _ = rendering.render(
            title=title, body=body, format=format, author_id=None if excerpt else author_id
        )
        if shortened := excerpt and bool(start):
            html = start
    values = (
        post_id,
        f"{site_url}/posts/{post_id}/",
        author_id,
        _author(username, display_name, addresses.thumbnail(avatar) if avatar else None),
        *numbers,
        title,
        body,
        format,
        html,
        shortened,
        tuple(tags or ()),
        tuple(_picture(*image) for image in images) if images else (),
        *as_they_are,
    )
    # A frozen dataclass's __init__ sets each field by a slow detour, which cost a tenth of a list.
    card = object.__new__(Card)
    vars(card).update(zip(FIELDS, values, strict=True))
    return card


def _picture(key: str, *about: Any) -> Picture:
    return Picture(addresses.full(key), addresses.thumbnail(key), *about)
