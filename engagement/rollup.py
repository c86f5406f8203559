"""Replacing view rows that are older than TALLYFEED_KEEP_VIEW_DAYS with daily sums.

A batch only deletes rows. A trigger in migrations/days.sql sums them in the same statement.
"""

import contextlib
import time
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from django.conf import settings
from django.utils import timezone

from engagement import counts
from engagement.storage import batches, redis, sql
from engagement.storage.redis import RedisUnavailable

LOCK = "roll up"
POSTS = 250
ROWS = 2_500

SUMMED = "That day's views of it are kept only as a sum, so this one may be counted already."

# A backend sends its history in many requests, and a day that is summed between two of them takes
# no more views. So roll-ups wait until old views have stopped arriving, but not for ever.
QUIET_SECONDS = 30
LONGEST_WAIT_SECONDS = 86_400
# The key holds the time of the first of them.
_wait = redis.Script(
    "redis.call('SET', KEYS[1], ARGV[1], 'NX'); redis.call('EXPIRE', KEYS[1], ARGV[2])"
)
_waiting_since = redis.Script("return redis.call('GET', KEYS[1])")


def wait_key() -> str:
    return redis.prefix("rollup") + "waiting"


def _must_wait() -> bool:
    try:
        since = _waiting_since([wait_key()])
    except RedisUnavailable:
        return True
    return since is not None and time.time() - int(since) < LONGEST_WAIT_SECONDS


# Views have no index by day. The daily totals are of the rows that are left, so they say which
# posts have old ones. A post that is being deleted is locked, and is passed over.
DUE = """
SELECT post_id, cutoff FROM engagement_dailytotals, least(
    engagement_day(statement_timestamp()) - %(days)s, engagement_day(engagement_hours_since())
) cutoff
WHERE first_view_day < engagement_day(statement_timestamp()) - %(days)s
  AND post_id <> ALL(%(done)s::bigint[])
  AND (
      SELECT true FROM feed_post WHERE id = post_id AND deleted_at IS NULL FOR KEY SHARE SKIP LOCKED
  )
ORDER BY first_view_day LIMIT %(posts)s
"""
ROLL_UP = """
DELETE FROM engagement_view WHERE ctid = ANY(ARRAY(
    SELECT old.ctid FROM unnest(%(posts)s::bigint[]) post (id), LATERAL (
        SELECT ctid FROM engagement_view
        WHERE post_id = post.id AND day < %(cutoff)s AND engagement_day(created_at) < %(cutoff)s
        ORDER BY post_id, day OFFSET 0
    ) old
    LIMIT %(rows)s
))
RETURNING post_id
"""


def run(seconds: float = 2) -> None:
    """Roll up until no old row is left, or for about this long."""
    deadline = time.monotonic() + seconds
    # A post whose totals have drifted may have no old rows, and must not hold up the others.
    empty: list[int] = []
    while settings.KEEP_VIEW_DAYS and not _must_wait():
        due, rolled = _batch(empty)
        if not due:
            return
        # Folding here keeps the work out of the refresh, and takes these posts off the list.
        counts.refresh(due)
        if not rolled:
            empty += due
        if time.monotonic() >= deadline:
            return


@batches.by_index()
def _batch(passed_over: Sequence[int]) -> tuple[list[int], int]:
    """The posts that were due, and how many of their rows it rolled up."""
    if not sql.lock(LOCK, wait=False):
        return [], 0
    parameters = {"days": settings.KEEP_VIEW_DAYS, "done": sql.array(passed_over), "posts": POSTS}
    cutoffs = dict(sql.rows(DUE, parameters))
    if not cutoffs:
        return [], 0
    sql.rows("SET LOCAL tallyfeed.rolling_up = on")
    parameters = {"posts": sql.array(cutoffs), "cutoff": min(cutoffs.values()), "rows": ROWS}
    rolled = sql.rows(ROLL_UP, parameters)
    sql.rows("SET LOCAL tallyfeed.rolling_up = off")
    return list(cutoffs), len(rolled)


# Each entry leaves a ledger row, so a batch is measured in entries.
PURGE = """
DELETE FROM engagement_viewsums WHERE ctid = ANY(ARRAY(
    SELECT ctid FROM (
        SELECT ctid, sum(cardinality(entries)) OVER (ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)
        FROM engagement_viewsums WHERE post_id = ANY(%(posts)s::bigint[])
    ) sums (ctid, entries_before)
    WHERE coalesce(entries_before, 0) < %(entries)s
))
RETURNING true
"""


def purge(post_ids: Sequence[int]) -> bool:
    """Delete a batch of these deleted posts' sums. False if they have none."""
    return bool(sql.rows(PURGE, {"posts": sql.array(post_ids), "entries": batches.ROWS}))


HAVE_SUMS = """
SELECT * FROM unnest(%(posts)s::bigint[], %(days)s::date[]) asked (post_id, day)
WHERE (
    SELECT true FROM engagement_viewsums, engagement_unpack(span, entries, asked.day, asked.day)
    WHERE post_id = asked.post_id AND span = engagement_span(asked.day) LIMIT 1
)
"""


def summed(pairs: Iterable[tuple[int, date]]) -> set[tuple[int, date]]:
    """Those of these posts and days whose viewers are gone, so that a repeat would look new.

    Call it in the transaction that records views of the past. No roll-up runs until that ends.
    """
    yesterday = timezone.now().date() - timedelta(days=1)
    old = {(post_id, day) for post_id, day in pairs if day < yesterday}
    if not old:
        return set()
    sql.lock(LOCK, shared=True)
    posts, days = map(sql.array, zip(*old, strict=True))
    closed = set(sql.rows(HAVE_SUMS, {"posts": posts, "days": days}))
    keep = settings.KEEP_VIEW_DAYS
    if keep and any((yesterday - day).days >= keep for _, day in old - closed):
        with contextlib.suppress(RedisUnavailable):
            _wait([wait_key()], int(time.time()), QUIET_SECONDS)
    return closed
