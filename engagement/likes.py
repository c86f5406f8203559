"""Setting and clearing likes. Outside a transaction, each has committed when it returns.

A suspension moves an account's likes to `ParkedLike`, and its undo moves them back, in batches.
The account is active again before all are back, so for its own writes a parked like is a like.
"""

import functools
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, OperationalError, transaction
from psycopg.errors import LockNotAvailable

from engagement import counts, metrics, visibility
from engagement.storage import sql
from engagement.storage.microbatch import MicroBatcher
from engagement.visibility import PostUnavailable

BLOCKED = "You cannot like this post."


class AccountInactive(Exception):
    """The account is suspended or deleted."""


class LikeResult(NamedTuple):
    liked: bool
    changed: bool
    like_count: int  # The display count, with this change in it.


Pair = tuple[int, int]  # An account's id and a post's.

# Each returns a row for each pair, with the transaction's id if that changed it. It returns no row,
# and changes nothing, if the post is unavailable, the like is parked or on its way there, or it is
# a like that the author blocks. For several pairs the first condition sets a lock timeout, which
# ends with the statement, so that none of them waits for another's lock.
WANTED = """
SELECT user_id, post_id{more}
FROM unnest((SELECT %(users)s::bigint[]), (SELECT %(posts)s::bigint[])) pair (user_id, post_id)
WHERE (SELECT CASE WHEN %(alone)s THEN '' ELSE set_config('lock_timeout', '10ms', true) END) NOTNULL
  AND (SELECT {allowed} FROM feed_post post WHERE id = pair.post_id AND {{readable}})
  AND NOT engagement_is_parked(user_id, post_id)
"""
NOT_BLOCKED = f"NOT {visibility.blocks('post.author_id', 'pair.user_id')}"
ADD = f"""
WITH wanted AS ({WANTED.format(more="", allowed=NOT_BLOCKED)}), changed AS (
    INSERT INTO engagement_like (user_id, post_id) TABLE wanted ON CONFLICT DO NOTHING
    RETURNING user_id, post_id, pg_current_xact_id()::text xact
)
SELECT *, (SELECT xact FROM changed WHERE (user_id, post_id) = (wanted.user_id, wanted.post_id))
FROM wanted
"""
# A like that the statement sees but did not delete was taken meanwhile, perhaps to be parked.
LIKE_ID = (
    ", (SELECT id FROM engagement_like WHERE (user_id, post_id) = (pair.user_id, pair.post_id))"
)
REMOVE = f"""
WITH wanted AS ({WANTED.format(more=LIKE_ID, allowed="true")}), changed AS (
    DELETE FROM engagement_like WHERE id = ANY(ARRAY(SELECT id FROM wanted))
    RETURNING id, pg_current_xact_id()::text xact
)
SELECT user_id, post_id, xact FROM wanted LEFT JOIN changed USING (id)
WHERE id IS NULL OR xact IS NOT NULL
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
    result = _batcher(source, liked)((user_id, post_id))
    return result or _set_under_locks(user_id, post_id, source, liked=liked)


@functools.cache
def _batcher(source: str | None, liked: bool) -> MicroBatcher[Pair, LikeResult | None]:
    return MicroBatcher(functools.partial(_set_together, source, liked))


def _set_together(source: str | None, liked: bool, pairs: list[Pair]) -> list[LikeResult | None]:
    """None for each pair that one statement cannot decide. A repeated pair changes only once."""
    rows = _run(ADD if liked else REMOVE, source, sorted(set(pairs)))
    changes = Counter(post_id for _, post_id, xact in rows if xact)
    transaction_id = next((xact for *_, xact in rows if xact), None)
    (metrics.likes if liked else metrics.unlikes).inc(changes.total())
    like_counts = {
        post_id: counts.likes_after(
            post_id=post_id,
            transaction_id=transaction_id if post_id in changes else None,
            change=changes[post_id] if liked else -changes[post_id],
        )
        for post_id in {post_id for _, post_id, _ in rows}
    }
    changed = {(user_id, post_id): xact is not None for user_id, post_id, xact in rows}
    results: list[LikeResult | None] = [None] * len(pairs)
    for place, pair in enumerate(pairs):
        if pair in changed:
            results[place] = LikeResult(liked, changed[pair], like_counts[pair[1]])
            changed[pair] = False
    return results


def _run(statement: str, source: str | None, pairs: list[Pair]) -> list[Any]:
    """If one of several pairs makes the statement fail, it has decided none, and gives no rows."""
    users, posts = map(sql.array, zip(*pairs, strict=True))
    parameters = {"users": users, "posts": posts, "source": source, "alone": len(pairs) == 1}
    try:
        return sql.prepared(visibility.within(statement, source), parameters)
    except OperationalError as error:
        if len(pairs) > 1 and isinstance(error.__cause__, LockNotAvailable):
            return []
        raise
    except IntegrityError as error:
        # A post or an account went while the statement ran.
        if len(pairs) > 1:
            return []
        constraint = error.__cause__.diag.constraint_name  # type: ignore[union-attr]
        gone = PostUnavailable if constraint == "engagement_like_post_id_fk" else AccountInactive
        raise gone from error


ACTIVE_ACCOUNT = "SELECT id FROM feed_user WHERE id = %(user)s AND is_active"
LOCK_POST = f"""
SELECT {visibility.blocks("post.author_id", "%(user)s::bigint")}
FROM feed_post post WHERE id = %(post)s AND {{readable}} FOR KEY SHARE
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
