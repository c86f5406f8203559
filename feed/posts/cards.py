"""A post as readers get it, on a page or as JSON: its text, its counts and their own like.

Every list passes its ids through here, so none can show a post that is out of sight.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypedDict

from engagement import counts
from engagement.likes import PostUnavailable
from engagement.storage import sql


class Author(TypedDict):
    username: str
    display_name: str


class Card(TypedDict):
    id: int
    external_id: str | None
    author: Author
    title: str
    body: str
    created_at: datetime
    edited_at: datetime | None
    like_count: int
    view_count: int
    liked: bool
    counts: counts.Source


class Tally(TypedDict):
    id: int
    like_count: int
    view_count: int
    liked: bool


# A scalar subquery probes the unique index. EXISTS may instead hash all that the reader ever liked.
LIKED = """(
    SELECT true FROM engagement_like WHERE user_id = %(reader)s::bigint AND post_id = post.id
) IS NOT NULL"""
WANTED = "post.id = ANY((SELECT %(posts)s::bigint[])::bigint[]) AND visible"
# The LIMIT keeps Postgres from making it a join, which stale statistics can turn inside out.
CARDS = f"""
SELECT post.id, post.external_id, username, display_name, title, body, post.created_at, edited_at,
       {LIKED}
FROM feed_post post,
     LATERAL (SELECT username, display_name FROM feed_user WHERE id = author_id LIMIT 1) author
WHERE {WANTED}
"""
TALLIES = f"SELECT post.id, {LIKED} FROM feed_post post WHERE {WANTED}"


def for_list(post_ids: Sequence[int], *, reader_id: int | None) -> list[Card]:
    """The visible ones among these posts, in the given order, with display counts."""
    rows = _visible(CARDS, post_ids, reader_id)
    numbers = counts.for_list([row[0] for row in rows])
    return [_card(row, numbers[row[0]]) for row in rows]


def for_post(post_id: int, *, reader_id: int | None) -> Card:
    """One post with live counts, or `PostUnavailable`."""
    for row in _visible(CARDS, [post_id], reader_id):
        return _card(row, counts.for_post(post_id))
    raise PostUnavailable


def tallies(post_ids: Sequence[int], *, reader_id: int | None) -> list[Tally]:
    """Only the parts of `for_list` that change while a page is open."""
    liked = dict(_visible(TALLIES, post_ids, reader_id))
    numbers = counts.for_list(list(liked))
    return [
        Tally(id=pk, like_count=numbers[pk].likes, view_count=numbers[pk].views, liked=liked[pk])
        for pk in liked
    ]


def _visible(statement: str, post_ids: Sequence[int], reader_id: int | None) -> list[Any]:
    if not post_ids:
        return []
    rows = sql.prepared(statement, {"posts": sql.array(post_ids), "reader": reader_id or 0})
    found = {row[0]: row for row in rows}
    return [found.pop(post_id) for post_id in post_ids if post_id in found]


def _card(row: Any, numbers: counts.Counts) -> Card:
    post_id, external_id, username, display_name, title, body, created_at, edited_at, liked = row
    return {
        "id": post_id,
        "external_id": external_id,
        "author": {"username": username, "display_name": display_name},
        "title": title,
        "body": body,
        "created_at": created_at,
        "edited_at": edited_at,
        "like_count": numbers.likes,
        "view_count": numbers.views,
        "liked": liked,
        "counts": numbers.source,
    }
