"""A post as readers get it, on a page or as JSON: its text, its counts and their own like."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

from engagement import counts, visibility
from engagement.storage import sql
from engagement.visibility import PostUnavailable
from feed.models import MAX_BODY


@dataclass(frozen=True)
class Author:
    username: str
    display_name: str


@dataclass(frozen=True)
class Card:
    """To add a field, put it after `liked`, and its column at the end of CARDS."""

    id: int
    _author_id: int  # JSON leaves out a field whose name starts with an underscore.
    author: Author
    like_count: int
    view_count: int
    counts: counts.Source
    external_id: str | None
    title: str
    body: str
    created_at: datetime
    edited_at: datetime | None
    liked: bool

    @property
    def author_id(self) -> int:
        return self._author_id


@dataclass(frozen=True)
class Explained(Card):
    reason: str  # Why it is in this list.


class Tally(TypedDict):
    id: int
    like_count: int
    view_count: int
    liked: bool


# A scalar subquery probes the unique index. EXISTS may instead hash all that the reader ever liked.
LIKED = """(
    SELECT true FROM engagement_like WHERE user_id = %(reader)s::bigint AND post_id = post.id
) IS NOT NULL"""
WANTED = f"post.id = ANY((SELECT %(posts)s::bigint[])::bigint[]) AND {visibility.READABLE}"
# The LIMIT keeps Postgres from making it a join, which stale statistics can turn inside out.
CARDS = f"""
SELECT post.id, author_id, username, display_name,
       post.external_id, title, substr(body, 1, %(characters)s), post.created_at, edited_at, {LIKED}
FROM feed_post post,
     LATERAL (SELECT username, display_name FROM feed_user WHERE id = author_id LIMIT 1) author
WHERE {WANTED}
"""
TALLIES = f"SELECT post.id, {LIKED} FROM feed_post post WHERE {WANTED}"


def for_list(
    post_ids: Sequence[int], *, reader_id: int | None, characters: int = MAX_BODY
) -> list[Card]:
    """The readable ones among these posts, in the given order, with display counts.

    Each body is cut to `characters`.
    """
    rows = _readable(CARDS, post_ids, reader_id, characters=characters)
    numbers = counts.for_list([row[0] for row in rows])
    return [_card(numbers[row[0]], *row) for row in rows]


def for_post(post_id: int, *, reader_id: int | None) -> Card:
    """One post with live counts, or `PostUnavailable`."""
    for row in _readable(CARDS, [post_id], reader_id, characters=MAX_BODY):
        return _card(counts.for_post(post_id), *row)
    raise PostUnavailable


def tallies(post_ids: Sequence[int], *, reader_id: int | None) -> list[Tally]:
    """Only the parts of `for_list` that change while a page is open."""
    liked = dict(_readable(TALLIES, post_ids, reader_id))
    numbers = counts.for_list(list(liked))
    return [
        Tally(id=pk, like_count=numbers[pk].likes, view_count=numbers[pk].views, liked=liked[pk])
        for pk in liked
    ]


FITTING = """
SELECT count(*) FROM (
    SELECT sum((SELECT octet_length(body) FROM feed_post WHERE id = post_id)) OVER (ORDER BY nth)
    FROM unnest(%(posts)s::bigint[]) WITH ORDINALITY wanted (post_id, nth)
) running (size) WHERE size <= %(size)s
"""


def how_many_fit(post_ids: Sequence[int], size: int) -> int:
    """How many of these posts, from the first, have bodies of at most `size` bytes together."""
    [(count,)] = sql.prepared(FITTING, {"posts": sql.array(post_ids), "size": size})
    return max(count, 1)


def _readable(
    statement: str, post_ids: Sequence[int], reader_id: int | None, **others: int
) -> list[Any]:
    if not post_ids:
        return []
    parameters = {"posts": sql.array(post_ids), "reader": reader_id or 0, **others}
    found = {row[0]: row for row in sql.prepared(statement, parameters)}
    return [found.pop(post_id) for post_id in post_ids if post_id in found]


def _card(
    numbers: counts.Counts, post_id: int, author_id: int, username: str, name: str, *columns: Any
) -> Card:
    return Card(post_id, author_id, Author(username, name), *numbers, *columns)
