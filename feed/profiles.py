"""An account as readers get it, on a page or as JSON, and the lists of accounts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db import connection

from engagement.storage import batches, pagination, sql
from engagement.storage.pagination import PAGE_SIZE
from feed.accounts import totals
from feed.images import addresses

MAX_MATCHES = 200


@dataclass(frozen=True)
class Profile:
    """The last three fields say how the reader stands to the account."""

    username: str
    display_name: str
    bio: str
    avatar_url: str | None
    post_count: int
    like_count: int
    follower_count: int
    following_count: int
    joined_at: datetime | None
    following: bool
    muted: bool
    blocked: bool


class Page(NamedTuple):
    profiles: list[Profile]
    next_cursor: str | None


MUTES = """(
    SELECT true FROM feed_mute WHERE (user_id, target_id, kind) = (%(reader)s::bigint, id, '{}')
) IS NOT NULL"""
# An import's date may only be that of the import.
PROFILES = f"""
SELECT id, username, display_name, bio, avatar, CASE WHEN source_id IS NULL THEN created_at END,
       (
           SELECT true FROM feed_follow WHERE (follower_id, followed_id) = (%(reader)s::bigint, id)
       ) IS NOT NULL,
       {MUTES.format("mute")}, {MUTES.format("block")}
FROM feed_user WHERE id = ANY((SELECT %(users)s::bigint[])::bigint[])
  AND is_active AND NOT unlisted
"""


def for_list(user_ids: Sequence[int], *, reader_id: int | None) -> list[Profile]:
    """The active ones among these accounts, in the given order."""
    figures, found = totals.read(user_ids), {}
    rows = sql.prepared(PROFILES, {"users": sql.array(user_ids), "reader": reader_id or 0})
    for pk, username, name, bio, avatar, *rest in rows:
        picture = addresses.thumbnail(avatar) if avatar else None
        found[pk] = Profile(username, name, bio, picture, *figures[pk], *rest)
    return [found[pk] for pk in user_ids if pk in found]


OWN_LIST = """
SELECT DISTINCT {other}, {other} FROM {table}
WHERE {own} = %(reader)s AND {other} < %(before)s
  AND (SELECT is_active FROM feed_user WHERE id = {other})
ORDER BY 1 DESC LIMIT %(rows)s
"""
OWN_LISTS = {
    "followed": OWN_LIST.format(table="feed_follow", own="follower_id", other="followed_id"),
    "followers": OWN_LIST.format(table="feed_follow", own="followed_id", other="follower_id"),
    "muted": OWN_LIST.format(table="feed_mute", own="user_id", other="target_id"),
}


def own_list(
    name: str, *, reader_id: int, cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page:
    """One of OWN_LISTS, the newest account first. Only the reader may see it."""
    parameters = {"reader": reader_id, "before": pagination.before_id(cursor), "rows": limit + 1}
    order = pagination.page(sql.rows(OWN_LISTS[name], parameters), limit)
    return Page(for_list(order.ids, reader_id=reader_id), order.next_cursor)


# In the order of its index, so that a whole name comes before those that only start with it.
STARTING = f"""
SELECT id FROM feed_user
WHERE upper({{0}}) LIKE upper(%(start)s) AND upper({{0}}) {{1}} AND is_active AND NOT unlisted
  AND id NOT IN (SELECT target_id FROM feed_mute WHERE user_id = %(reader)s)
ORDER BY upper({{0}}) USING ~<~ LIMIT {MAX_MATCHES}
"""
# Sources' readers fill one end of each index, so no search has to step over them.
MEMBERS = {"username": "~<~ '~'", "display_name": "~>~ ''"}


def search(
    q: str, *, reader_id: int | None, cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page:
    """Accounts whose username starts with `q`, then those whose display name does."""
    start = f"{connection.ops.prep_for_like_query(q.removeprefix('@'))}%"
    with batches.by_index():
        matches = {
            pk: None
            for column, members in MEMBERS.items()
            for (pk,) in sql.rows(
                STARTING.format(column, members), {"start": start, "reader": reader_id or 0}
            )
        }
    ids = list(matches)[:MAX_MATCHES]
    if cursor:
        [last] = pagination.position(cursor, sql.MAX_ID)
        ids = ids[ids.index(last) + 1 :] if last in ids else []
    order = pagination.page([(pk, pk) for pk in ids[: limit + 1]], limit)
    return Page(for_list(order.ids, reader_id=reader_id), order.next_cursor)
