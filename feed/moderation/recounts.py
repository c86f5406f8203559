"""A post's counts in each place, and reconciling it: at once if it is small, else in the worker."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.utils import timezone

from engagement import counts
from engagement.models import ReconcileRun
from engagement.reconcile import drift, runs
from engagement.storage import batches, sql
from feed.moderation.models import Recount

# The most likes, the most views and the most replies that a request counts itself.
ROWS_IN_A_REQUEST = 20_000
POSTS_AT_ONCE = 200


class Numbers(NamedTuple):
    likes: int | None
    views: int | None
    replies: int | None


class Comparison(NamedTuple):
    rows: Numbers  # None where there are too many to count here. They include what has no rows.
    carried: int
    carried_likes: int
    live: Numbers  # From the same snapshot as the rows, so any difference is drift.
    stored: counts.Counts
    redis: counts.Counts | None
    wrong_hours: list[dict[str, Any]]  # Looked for only where the rows were counted.

    @property
    def drifted(self) -> bool:
        return any(
            rows not in (None, live) for rows, live in zip(self.rows, self.live, strict=True)
        )


# The totals are being checked, so the rows are counted instead. The ORDER BY keeps
# Postgres on an index that starts with the post.
ROWS = """
SELECT count(*) FROM (
    SELECT FROM engagement_{kind} WHERE post_id = ANY(%(posts)s::bigint[])
    ORDER BY post_id LIMIT %(most)s + 1
) counted
"""
# NULL if there are too many to walk. The walk passes through those that are out of sight.
REPLIES = """
WITH RECURSIVE beneath (id) AS (
    SELECT post_id FROM feed_reply WHERE parent_id = ANY(%(posts)s::bigint[])
    UNION ALL
    SELECT post_id
    FROM beneath, LATERAL (SELECT post_id FROM feed_reply WHERE parent_id = id OFFSET 0) child
)
SELECT CASE WHEN count(*) <= %(most)s THEN
    count(*) FILTER (WHERE (SELECT visible FROM feed_post WHERE id = walked.id))
END
FROM (TABLE beneath LIMIT %(most)s + 1) walked
"""
COMPARE = f"""
SELECT ({ROWS.format(kind="like")}), ({ROWS.format(kind="view")}), ({REPLIES}),
       (SELECT coalesce(sum(views), 0)::bigint FROM engagement_carriedviews
        WHERE post_id = ANY(%(posts)s::bigint[])),
       (SELECT coalesce(sum(likes), 0)::bigint FROM engagement_carriedlikes
        WHERE post_id = ANY(%(posts)s::bigint[])),
       (SELECT coalesce(sum(views), 0)::bigint
        FROM engagement_viewsums, engagement_unpack(span, entries)
        WHERE post_id = ANY(%(posts)s::bigint[])),
       sum(likes)::bigint, sum(views)::bigint, sum(replies)::bigint
FROM engagement_live(%(posts)s::bigint[])
"""


def compare(post_id: int) -> Comparison:
    """The post's counts in its rows, the ledger, the stored total and Redis. Writes nothing."""
    rows, carried, live = _rows_and_live([post_id])
    stored, cached = counts.stored([post_id]), counts.cached([post_id])
    with batches.by_index():
        hours = [] if None in (rows.likes, rows.views) else drift.wrong_hours(post_id)
    return Comparison(rows, *carried, live, stored[post_id], cached.get(post_id), hours)


def ask(post_ids: Sequence[int]) -> None:
    Recount.objects.bulk_create(
        [Recount(post_id=pk) for pk in post_ids],
        update_conflicts=True,
        unique_fields=["post"],
        update_fields=["pending"],
    )


def run_if_small(post_ids: Sequence[int]) -> bool:
    """Reconcile posts that were asked for, unless that would take long. True if it did."""
    small = len(post_ids) <= POSTS_AT_ONCE and None not in _rows_and_live(post_ids)[0]
    if small:
        _run(list(Recount.objects.filter(post_id__in=post_ids)))
    return small


def catch_up() -> None:
    _run(list(Recount.objects.filter(pending=True).order_by("pk")[:POSTS_AT_ONCE]))


@batches.by_index()
def _rows_and_live(post_ids: Sequence[int]) -> tuple[Numbers, tuple[int, int], Numbers]:
    parameters = {"posts": sql.array(post_ids), "most": ROWS_IN_A_REQUEST}
    [(likes, views, replies, carried, carried_likes, summed, *live)] = sql.rows(COMPARE, parameters)
    rows = Numbers(
        likes + carried_likes if likes <= ROWS_IN_A_REQUEST else None,
        views + carried + summed if views <= ROWS_IN_A_REQUEST else None,
        replies,
    )
    return rows, (carried, carried_likes), Numbers(*live)


def _run(recounts: list[Recount]) -> None:
    if not recounts:
        return
    post_ids = [recount.post_id for recount in recounts]
    runs.run(trigger=ReconcileRun.Trigger.ADMIN, post_ids=post_ids)
    true = counts.live(post_ids)
    for recount in recounts:
        found = true[recount.post_id]
        recount.likes, recount.views, recount.replies = found.likes, found.views, found.replies
        recount.pending, recount.counted_at = False, timezone.now()
    Recount.objects.bulk_update(recounts, ["pending", "counted_at", "likes", "views", "replies"])
