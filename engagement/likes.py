"""Setting and clearing likes. Outside a transaction, each has committed when it returns."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import IntegrityError

from engagement import counts, metrics, visibility
from engagement.storage import sql
from engagement.visibility import PostUnavailable


class AccountInactive(Exception):
    """The account is suspended or deleted."""


class LikeResult(NamedTuple):
    liked: bool
    changed: bool
    like_count: int  # The display count, with this change in it.


# While an undo is still bringing an account's likes back, an unlike must reach the parked ones too.
# It never waits for one: the undo may be waiting for this transaction.
FORGET_PARKED = """
DELETE FROM engagement_parkedlike WHERE id = ANY(ARRAY(
    SELECT id FROM engagement_parkedlike WHERE (user_id, post_id) {pairs} FOR UPDATE SKIP LOCKED
))
"""
ONE_PAIR = "= (%(user)s::bigint, (TABLE post))"
MANY_PAIRS = "IN (SELECT * FROM unnest(%(users)s::bigint[], %(posts)s::bigint[]))"

# Each answers no row for an unavailable post, and else the transaction's id if a row changed.
POST = f"SELECT id FROM feed_post post WHERE id = %(post)s::bigint AND {visibility.READABLE}"
ADD = f"""
WITH post AS ({POST}), changed AS (
    INSERT INTO engagement_like (user_id, post_id) SELECT %(user)s::bigint, id FROM post
    ON CONFLICT DO NOTHING RETURNING pg_current_xact_id()::text
)
SELECT (TABLE changed) FROM post
"""
REMOVE = f"""
WITH post AS ({POST}), changed AS (
    DELETE FROM engagement_like WHERE (user_id, post_id) {ONE_PAIR}
    RETURNING pg_current_xact_id()::text
), forgotten AS ({FORGET_PARKED.format(pairs=ONE_PAIR)})
SELECT (TABLE changed) FROM post
"""


def add(*, user_id: int, post_id: int) -> LikeResult:
    """Like a post. Repeating it changes nothing, so callers may retry."""
    return _set(user_id, post_id, liked=True)


def remove(*, user_id: int, post_id: int) -> LikeResult:
    """Take a like back. Repeating it changes nothing, so callers may retry."""
    return _set(user_id, post_id, liked=False)


def _set(user_id: int, post_id: int, *, liked: bool) -> LikeResult:
    try:
        rows = sql.prepared(ADD if liked else REMOVE, {"user": user_id, "post": post_id})
    except IntegrityError as error:
        # The post or the account went while the statement ran.
        constraint = error.__cause__.diag.constraint_name  # type: ignore[union-attr]
        gone = PostUnavailable if constraint == "engagement_like_post_id_fk" else AccountInactive
        raise gone from error
    if not rows:
        raise PostUnavailable
    [(transaction_id,)] = rows
    if transaction_id:
        (metrics.likes if liked else metrics.unlikes).inc()
    like_count = counts.likes_after(
        post_id=post_id, transaction_id=transaction_id, change=1 if liked else -1
    )
    return LikeResult(liked, transaction_id is not None, like_count)


class Intent(NamedTuple):
    user_id: int
    post_id: int
    liked: bool


# An insert may wait for another batch's insert or delete, a delete only for a delete. Inserting
# first, and taking the rows of each statement in one order, therefore leaves no cycle of waits.
ADD_MANY = """
INSERT INTO engagement_like (user_id, post_id)
SELECT * FROM unnest(%(users)s::bigint[], %(posts)s::bigint[]) ORDER BY 1, 2
ON CONFLICT DO NOTHING RETURNING user_id, post_id
"""
REMOVE_MANY = f"""
WITH forgotten AS ({FORGET_PARKED.format(pairs=MANY_PAIRS)})
DELETE FROM engagement_like WHERE id = ANY(ARRAY(
    SELECT id FROM engagement_like WHERE (user_id, post_id) {MANY_PAIRS}
    ORDER BY user_id, post_id FOR UPDATE
))
RETURNING user_id, post_id
"""


def apply(intents: Sequence[Intent]) -> int:
    """Give a batch the effect of its intents in order. Returns how many changed something.

    The caller holds a transaction, has locked the active accounts and visible posts FOR KEY
    SHARE and left out all others, and calls `counts.publish` after the commit.
    """
    final = {(user_id, post_id): liked for user_id, post_id, liked in intents}
    added = _change_many(ADD_MANY, [pair for pair, liked in final.items() if liked])
    removed = _change_many(REMOVE_MANY, [pair for pair, liked in final.items() if not liked])
    metrics.likes.inc(len(added))
    metrics.unlikes.inc(len(removed))

    # Only the last intent for each pair was written. Whether that changed a row tells how the
    # pair stood before, and from there the intents can be replayed.
    state = final | dict.fromkeys(added, False) | dict.fromkeys(removed, True)
    changed = 0
    for user_id, post_id, liked in intents:
        changed += state[user_id, post_id] != liked
        state[user_id, post_id] = liked
    return changed


def _change_many(statement: str, pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    if not pairs:
        return []
    users, posts = zip(*pairs, strict=True)
    return sql.rows(statement, {"users": sql.array(users), "posts": sql.array(posts)})


TAKE = """
DELETE FROM {table} WHERE id = ANY(ARRAY(
    SELECT id FROM {table} WHERE user_id = ANY(%(users)s::bigint[]) LIMIT %(limit)s
)) RETURNING *
"""
PARK = f"""
WITH taken AS ({TAKE.format(table="engagement_like")}), parked AS (
    INSERT INTO engagement_parkedlike (user_id, post_id, like_id, created_at)
    SELECT user_id, post_id, id, created_at FROM taken ON CONFLICT DO NOTHING
)
SELECT post_id FROM taken
"""
UNPARK = f"""
WITH taken AS ({TAKE.format(table="engagement_parkedlike")}), restored AS (
    INSERT INTO engagement_like (id, user_id, post_id, created_at)
    SELECT coalesce(like_id, nextval('engagement_like_id_seq')), user_id, post_id, created_at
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
