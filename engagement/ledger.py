"""Reading and folding the ledger. A post's live count is its total plus its unfolded rows."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction

from engagement import days
from engagement.models import DailyTotals, HourlyTotal, Total
from engagement.storage import sql

# A reader that had to add up more rows than this folds them for the next one. That bounds the
# cost of a live count on a viral post, and also while Celery is down.
LONG_TAIL = 300

Numbers = tuple[int, int, int]  # Likes, views and replies.


class Reading(NamedTuple):
    """Live counts, and the snapshot that they are true in."""

    counts: dict[int, Numbers]  # By post.
    long_tails: list[int]  # The posts with more than LONG_TAIL unfolded rows.
    snapshot: str
    server: str  # When Postgres started, which tells a restored server from the old one.
    at: int  # When the read began, in milliseconds.


READ = """
SELECT post_id, likes, views, replies, tail,
       (SELECT pg_current_snapshot()::text),
       (SELECT extract(epoch FROM pg_postmaster_start_time())::text),
       (SELECT floor(extract(epoch FROM statement_timestamp()) * 1000)::bigint)
FROM engagement_live(%(posts)s::bigint[])
"""


def read(post_ids: Sequence[int]) -> Reading:
    """The live counts of one or more posts. An unknown post has zeros."""
    rows = sql.prepared(READ, {"posts": sql.array(post_ids)})
    counts = {row[0]: row[1:4] for row in rows}
    return Reading(counts, [row[0] for row in rows if row[4] > LONG_TAIL], *rows[0][5:])


ADD_DAYS = days.ADD.format(rows=f"sums WHERE {days.IS_OLD}")
# In order, so that after a large import a post's totals lie together on disk.
FOLD = f"""
WITH taken AS (
    DELETE FROM engagement_ledger
    WHERE %(posts)s::bigint[] IS NULL OR post_id = ANY(%(posts)s::bigint[])
    RETURNING *
), sums AS (
    SELECT post_id, hour, sum(likes) likes, sum(views) views, sum(signed_in_views) signed_in_views,
           sum(replies) replies
    FROM taken GROUP BY post_id, hour
    HAVING (SELECT true FROM feed_post WHERE id = post_id)
), hourly AS (
    INSERT INTO engagement_hourlytotal AS t (post_id, hour, likes, views, signed_in_views)
    SELECT post_id, hour, likes, views, signed_in_views FROM sums
    WHERE hour IS NOT NULL AND NOT ({days.IS_OLD}) ORDER BY post_id, hour
    ON CONFLICT (post_id, hour) DO UPDATE SET
        likes = t.likes + excluded.likes,
        views = t.views + excluded.views,
        signed_in_views = t.signed_in_views + excluded.signed_in_views
), daily AS ({ADD_DAYS})
INSERT INTO engagement_total AS t (post_id, likes, views, replies, folded_at)
SELECT post_id, sum(likes), sum(views), sum(replies), clock_timestamp()
FROM sums GROUP BY post_id ORDER BY 1
ON CONFLICT (post_id) DO UPDATE SET
    likes = t.likes + excluded.likes,
    views = t.views + excluded.views,
    replies = t.replies + excluded.replies,
    folded_at = excluded.folded_at
RETURNING post_id
"""


def fold(post_ids: Sequence[int] | None = None, *, wait: bool = True) -> list[int]:
    """Move ledger rows (of every post by default) into the totals. Returns the posts touched.

    No live count changes. Without `wait`, does nothing while another fold runs.
    """
    with transaction.atomic():
        # Two folds would lock the same rows in different orders.
        if not sql.lock("fold", wait=wait):
            return []
        days.advance()
        # Postgres expects packing to make thousands of rows of each, and would compile the fold.
        sql.rows("SET LOCAL jit = off")
        posts = None if post_ids is None else sql.array(post_ids)
        return [post_id for (post_id,) in sql.rows(FOLD, {"posts": posts})]


def vacuum() -> None:
    """Drop folded rows, which live reads step over until autovacuum next comes round."""
    sql.rows("VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) engagement_ledger")


ORPHANS = """
SELECT post_id FROM engagement_total
WHERE post_id BETWEEN %(first)s AND %(last)s AND NOT EXISTS (
    SELECT FROM feed_post WHERE id = post_id AND id BETWEEN %(first)s AND %(last)s
)
"""


@transaction.atomic
def sweep(post_ids: range) -> None:
    """Delete the totals of posts in this range that no longer exist."""
    orphans = [pk for (pk,) in sql.rows(ORPHANS, {"first": post_ids[0], "last": post_ids[-1]})]
    if orphans:
        # Or a merge could be moving their hours to a row of days that this cannot see yet.
        sql.lock("fold")
        for model in (Total, HourlyTotal, DailyTotals):
            model.objects.filter(post_id__in=orphans).delete()
