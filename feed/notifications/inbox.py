"""A member's list of notifications, which is checked against the rows, and its badge."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models.functions import Left

from engagement.storage import batches, microbatch, pagination, sql
from feed.images import addresses
from feed.models import Post, User
from feed.notifications.conditions import (
    IN_SIGHT,
    LIKE_COUNT,
    LOCK_ORDER,
    audible,
    newest_events,
    unread,
)
from feed.notifications.models import NO_POST, Kind
from feed.posts import cards, text
from feed.posts.cards import Author

MAX_ACTORS = 3
# The badge says "20+" past this.
MAX_BADGE = 20
# Up to this many replies or follows are counted as they are read, and more by the job.
WINDOW = 20


@dataclass(frozen=True)
class Notice:
    id: int
    kind: Kind
    post: int | None
    actors: tuple[Author, ...]
    count: int
    read: bool
    position: int
    updated_at: datetime
    url: str | None
    post_excerpt: str
    reply: int | None
    reply_excerpt: str
    summary: str
    message: str


class Row(NamedTuple):
    id: int
    kind: Kind
    post_id: int
    position: int
    updated_at: datetime
    summary: str
    message: str
    unread: bool
    events: int
    actor_ids: list[int]
    reply_id: int | None


class Quote(NamedTuple):
    id: int | None = None
    url: str | None = None
    excerpt: str = ""


NEWEST_LIKERS = f"""
SELECT user_id FROM engagement_like liked
WHERE post_id = ANY(ARRAY[line.post_id]) AND {audible("liked.user_id")}
ORDER BY post_id DESC, id DESC LIMIT {MAX_ACTORS}
"""
PAGE = f"""
SELECT id, kind, post_id, position, updated_at, summary, message, {unread()}, shown.*
FROM notifications_notification line, LATERAL (
    SELECT CASE WHEN line.kind = 'like' THEN {LIKE_COUNT}
                WHEN line.kind = 'moderation' OR count(*) = {WINDOW} THEN line.count
                ELSE count(*) END,
           CASE WHEN line.kind = 'like' THEN ARRAY({NEWEST_LIKERS})
                ELSE coalesce(array_agg(actor_id ORDER BY id DESC), '{{}}') END,
           (array_agg(post_id ORDER BY id DESC) FILTER (WHERE line.kind = 'reply'))[1]
    FROM ({newest_events(WINDOW)}) event WHERE line.kind <> 'like'
) shown (events, actor_ids, reply_id)
WHERE recipient_id = %(reader)s::bigint AND line.count > 0 AND {IN_SIGHT}
  AND position < %(before)s::bigint AND position > %(after)s::bigint
  AND kind = ANY(%(kinds)s::varchar[])
  AND (NOT %(only_unread)s::boolean OR {unread("greatest(read_through, %(after)s::bigint)")})
  AND shown.events > 0 AND (kind = 'moderation' OR actor_ids <> '{{}}')
ORDER BY position DESC LIMIT %(rows)s::int
"""


def page(
    *,
    reader_id: int,
    cursor: str | None = None,
    limit: int = pagination.PAGE_SIZE,
    kinds: Iterable[str] = Kind.values,
    unread_after: int | None = None,
) -> tuple[list[Notice], str | None]:
    """The latest first, and the next page's cursor. `unread_after` is a position."""
    parameters = {
        "reader": reader_id,
        "before": pagination.before_id(cursor),
        "after": unread_after or 0,
        "only_unread": unread_after is not None,
        "kinds": sql.array(kinds),
        "rows": limit + 1,
    }
    with batches.by_index():
        rows = [Row(*row) for row in sql.prepared(PAGE, parameters)]
    next_cursor = pagination.next_cursor([[row.position] for row in rows], limit)
    rows = rows[:limit]
    people = _people({actor_id for row in rows for actor_id in row.actor_ids})
    quotes = _quotes({pk for row in rows for pk in (row.post_id, row.reply_id) if pk}, reader_id)
    return [_notice(row, people, quotes) for row in rows], next_cursor


def _people(user_ids: set[int]) -> dict[int, Author]:
    found = User.objects.filter(pk__in=user_ids)
    return {
        pk: Author(username, name, addresses.thumbnail(avatar) if avatar else None)
        for pk, username, name, avatar in found.values_list(
            "pk", "username", "display_name", "avatar"
        )
    }


def _quotes(post_ids: set[int], reader_id: int) -> dict[int, Quote]:
    """The posts that the reader may know of. Only its author may know of a hidden one."""
    quotes = {
        card.id: Quote(card.id, card.url, card.title or text.summary(card) or text.headline(card))
        for card in cards.for_list(list(post_ids), reader_id=reader_id, excerpts=True)
    }
    own = Post.objects.filter(pk__in=post_ids - set(quotes), author_id=reader_id, deleted_at=None)
    for pk, title, body in own.values_list("pk", "title", Left("body", 1_000)):
        quotes[pk] = Quote(pk, None, title or text.one_line(body, 200))
    return quotes


def _notice(row: Row, people: dict[int, Author], quotes: dict[int, Quote]) -> Notice:
    post, reply = quotes.get(row.post_id, Quote()), quotes.get(row.reply_id or NO_POST, Quote())
    actors = [people[pk] for pk in dict.fromkeys(row.actor_ids) if pk in people]
    return Notice(
        id=row.id,
        kind=row.kind,
        post=post.id,
        actors=tuple(actors[:MAX_ACTORS]),
        count=row.events,
        read=not row.unread,
        position=row.position,
        updated_at=row.updated_at,
        url=reply.url if reply.url and row.events == 1 else post.url,
        post_excerpt=post.excerpt,
        reply=reply.id,
        reply_excerpt=reply.excerpt,
        summary=row.summary,
        message=row.message,
    )


# Every member's page runs this, so it trusts the job's marks and checks no event against the rows.
# The job empties a line of likes that goes out of sight.
COUNT_UNREAD = f"""
SELECT count(*) FROM (
    SELECT FROM notifications_notification line
    WHERE recipient_id = wanted.key AND count > 0 AND position > read_through
      AND (kind = 'like' OR {IN_SIGHT}) AND (kind = 'moderation' OR (
        SELECT true FROM notifications_event
        WHERE notification_id = ANY(ARRAY[line.id]) AND counted AND id > line.read_through
        ORDER BY notification_id DESC, id DESC LIMIT 1
    ))
    ORDER BY position DESC LIMIT {MAX_BADGE + 1}
) unread
"""
_count_unread = microbatch.lookup(COUNT_UNREAD, kind="bigint")


def count_unread(reader_id: int) -> int:
    """How many lines were unread at the job's last run, up to one more than MAX_BADGE."""
    return _count_unread(reader_id)[0]


MARK = f"""
UPDATE notifications_notification SET read_through = least(position, %(through)s)
WHERE id = ANY(ARRAY(
    SELECT id FROM notifications_notification line
    WHERE recipient_id = %(reader)s AND position > read_through AND read_through < %(through)s
      AND (%(ids)s::bigint[] IS NULL OR id = ANY(%(ids)s::bigint[]))
    ORDER BY {LOCK_ORDER} FOR NO KEY UPDATE
))
"""


def mark_read(*, reader_id: int, through: int = sql.MAX_ID, ids: list[int] | None = None) -> None:
    """Mark all notifications, or those with these ids, but nothing in them after a position."""
    sql.rows(MARK, {"reader": reader_id, "through": through, "ids": ids})


def mark_shown(*, reader_id: int, notices: list[Notice]) -> None:
    """Mark a page as it was read. Whatever has joined its lines since has a later position."""
    if notices:
        ids = [notice.id for notice in notices]
        mark_read(reader_id=reader_id, through=notices[0].position, ids=ids)
