"""Setting and clearing likes. Outside a transaction, each has committed when it returns.

A suspension moves an account's likes to `ParkedLike`, and its undo moves them back, in batches.
The account is active again before all are back, so for its own writes a parked like is a like.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction

from engagement import counts, metrics, visibility
from engagement.storage import sql
from engagement.visibility import PostUnavailable

BLOCKED = "You cannot like this post."


class AccountInactive(Exception):
    """The account is suspended or deleted."""


class LikeResult(NamedTuple):
    liked: bool
    changed: bool
    like_count: int  # The display count, with this change in it.


# Each returns the transaction's id if a row changed, and NULL if none had to. It returns no row,
# and changes nothing, if the post is unavailable, the like is parked or on its way there, or it is
# a like that the author blocks.
POST = "SELECT id FROM feed_post post WHERE id = %(post)s::bigint AND {readable}"
NOT_PARKED = "NOT engagement_is_parked(%(user)s::bigint, %(post)s::bigint)"
IS_BLOCKED = visibility.blocks("post.author_id", "%(user)s::bigint")
ADD = f"""
WITH post AS ({POST} AND {NOT_PARKED} AND NOT {IS_BLOCKED}), changed AS (
    INSERT INTO engagement_like (user_id, post_id) SELECT %(user)s::bigint, id FROM post
    ON CONFLICT DO NOTHING RETURNING pg_current_xact_id()::text
)
SELECT (TABLE changed) FROM post
"""
# A like that the statement sees but did not delete was taken meanwhile, perhaps to be parked.
THE_LIKE = "engagement_like WHERE user_id = %(user)s::bigint AND post_id = (TABLE post)"
REMOVE = f"""
WITH post AS ({POST} AND {NOT_PARKED}), changed AS (
    DELETE FROM {THE_LIKE} RETURNING pg_current_xact_id()::text
)
SELECT (TABLE changed) FROM post WHERE EXISTS (TABLE changed) OR NOT EXISTS (SELECT FROM {THE_LIKE})
"""


def add(*, user_id: int, post_id: int, source: str | None = None) -> LikeResult:
    """Like a post, or an item of `source`. Repeating it changes nothing, so callers may retry.

    Raises `PermissionDenied` if the post's author blocks the account.
    """
    return _set(user_id, post_id, source, liked=True)


def remove(*, user_id: int, post_id: int, source: str | None = None) -> LikeResult:
    """Take a like back. Repeating it changes nothing, so callers may retry."""
    return _set(user_id, post_id, source, liked=False)


def _set(user_id: int, post_id: int, source: str | None, *, liked: bool) -> LikeResult:
    statement = visibility.within(ADD if liked else REMOVE, source)
    try:
        rows = sql.prepared(statement, {"user": user_id, "post": post_id, "source": source})
    except IntegrityError as error:
        # The post or the account went while the statement ran.
        constraint = error.__cause__.diag.constraint_name  # type: ignore[union-attr]
        gone = PostUnavailable if constraint == "engagement_like_post_id_fk" else AccountInactive
        raise gone from error
    if not rows:
        return _set_under_locks(user_id, post_id, source, liked=liked)
    [(transaction_id,)] = rows
    if transaction_id:
        (metrics.likes if liked else metrics.unlikes).inc()
    like_count = counts.likes_after(
        post_id=post_id, transaction_id=transaction_id, change=1 if liked else -1
    )
    return LikeResult(liked, transaction_id is not None, like_count)


ACTIVE_ACCOUNT = "SELECT id FROM feed_user WHERE id = %(user)s AND is_active"
LOCK_POST = f"""
SELECT {IS_BLOCKED} FROM feed_post post WHERE id = %(post)s AND {{readable}} FOR KEY SHARE
"""


def _set_under_locks(user_id: int, post_id: int, source: str | None, *, liked: bool) -> LikeResult:
    """The rare case that one statement cannot decide, as a batch of one."""
    with transaction.atomic():
        active = sql.rows(f"{ACTIVE_ACCOUNT} FOR KEY SHARE", {"user": user_id})
        parameters = {"user": user_id, "post": post_id, "source": source}
        post = sql.rows(visibility.within(LOCK_POST, source), parameters)
        if not post:
            raise PostUnavailable
        if not active:
            raise AccountInactive
        if liked and post == [(True,)]:
            raise PermissionDenied(BLOCKED)
        changed = apply([Intent(user_id, post_id, liked)])
    counts.publish([post_id])
    return LikeResult(liked, bool(changed), counts.for_list([post_id])[post_id].likes)


class Intent(NamedTuple):
    user_id: int
    post_id: int
    liked: bool
    at: datetime | None = None  # When it happened, if not now.


# Every writer of several rows locks parked likes, then inserts likes, then deletes likes, each in
# the order of (user, post). That leaves no cycle of waits.
TAKE = """
DELETE FROM {table} WHERE id = ANY(ARRAY(
    SELECT id FROM {table} WHERE {which} ORDER BY user_id, post_id {limit} FOR UPDATE
))
"""
PAIRS = "(user_id, post_id) IN (SELECT * FROM unnest(%(users)s::bigint[], %(posts)s::bigint[]))"

# Takes the batch's parked likes, and adds its likes: a parked one with its old id and time.
# Returns each pair that was parked (true) or is new (false).
ADD_MANY = f"""
WITH parked AS (
    {TAKE.format(table="engagement_parkedlike", which=PAIRS, limit="")} RETURNING *
), added AS (
    INSERT INTO engagement_like (id, user_id, post_id, created_at, quiet)
    SELECT coalesce(like_id, nextval('engagement_like_id_seq')), user_id, post_id,
           CASE WHEN parked.id IS NULL THEN coalesce(at, statement_timestamp()) ELSE created_at END,
           CASE WHEN parked.id IS NOT NULL THEN true END
    FROM unnest(
        %(users)s::bigint[], %(posts)s::bigint[], %(liked)s::boolean[], %(times)s::timestamptz[]
    ) intent (user_id, post_id, liked, at)
    LEFT JOIN parked USING (user_id, post_id)
    WHERE liked ORDER BY user_id, post_id
    ON CONFLICT DO NOTHING RETURNING user_id, post_id
)
SELECT user_id, post_id, parked.id IS NOT NULL FROM parked FULL JOIN added USING (user_id, post_id)
"""
# A statement of its own, so that it sees the likes of an undo that ADD_MANY waited for.
REMOVE_MANY = f"""
{TAKE.format(table="engagement_like", which=PAIRS, limit="")} RETURNING user_id, post_id
"""


def apply(intents: Sequence[Intent]) -> int:
    """Give a batch the effect of its intents in order. Returns how many changed something.

    The caller holds a transaction, has locked the active accounts and visible posts FOR KEY
    SHARE, has left out all others and blocked likes, and calls `counts.publish` after the commit.
    """
    last: dict[tuple[int, int], Intent] = {}
    for intent in intents:
        # A like that is repeated keeps its first time.
        if last.setdefault(intent[:2], intent).liked != intent.liked:
            last[intent[:2]] = intent
    final = {pair: intent.liked for pair, intent in last.items()}
    unliked = {pair: intent for pair, intent in last.items() if not intent.liked}
    # Only the last intent for each pair is written. The rows that it changes tell how the pair
    # stood before, and from there the intents can be replayed.
    state = dict(final)
    for user_id, post_id, was_parked in _write(ADD_MANY, last):
        state[user_id, post_id] = was_parked
    state |= dict.fromkeys(_write(REMOVE_MANY, unliked), True)
    metrics.likes.inc(sum(liked and not state[pair] for pair, liked in final.items()))
    metrics.unlikes.inc(sum(state[pair] for pair in unliked))

    changed = 0
    for user_id, post_id, liked, _ in intents:
        changed += state[user_id, post_id] != liked
        state[user_id, post_id] = liked
    return changed


def _write(statement: str, wanted: dict[tuple[int, int], Intent]) -> list[Any]:
    if not wanted:
        return []
    *columns, moments = zip(*wanted.values(), strict=True)
    users, posts, liked = map(sql.array, columns)
    times = sql.times(moments)
    return sql.rows(statement, {"users": users, "posts": posts, "liked": liked, "times": times})


# FOR UPDATE replaces a row that an unlike took meanwhile, so only the last batch is short.
SOME = {"which": "user_id = ANY(%(users)s::bigint[])", "limit": "LIMIT %(limit)s"}
PARK = f"""
WITH taken AS ({TAKE.format(table="engagement_like", **SOME)} RETURNING *), parked AS (
    INSERT INTO engagement_parkedlike (user_id, post_id, like_id, created_at)
    SELECT user_id, post_id, id, created_at FROM taken ON CONFLICT DO NOTHING
)
SELECT post_id FROM taken
"""
UNPARK = f"""
WITH taken AS ({TAKE.format(table="engagement_parkedlike", **SOME)} RETURNING *), restored AS (
    INSERT INTO engagement_like (id, user_id, post_id, created_at, quiet)
    SELECT coalesce(like_id, nextval('engagement_like_id_seq')), user_id, post_id, created_at, true
    FROM taken ORDER BY user_id, post_id ON CONFLICT DO NOTHING
)
SELECT post_id FROM taken
"""


def park(user_ids: Sequence[int], *, limit: int | None = None) -> list[int]:
    """Take up to `limit` of these accounts' likes out of every count. Returns each one's post.

    The accounts are inactive, and were locked FOR UPDATE to make them so.
    """
    return [row[0] for row in sql.rows(PARK, {"users": sql.array(user_ids), "limit": limit})]


def unpark(user_ids: Sequence[int], *, limit: int | None = None) -> list[int]:
    """The reverse of `park`, for accounts that are active again. Times and order come back too."""
    return [row[0] for row in sql.rows(UNPARK, {"users": sql.array(user_ids), "limit": limit})]
