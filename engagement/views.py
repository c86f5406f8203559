"""Recording views. They reach the live count at once, and lists with the next refresh."""

from collections.abc import Sequence
from datetime import datetime

from engagement import metrics, visibility
from engagement.storage import sql
from engagement.viewers import Viewer

# The lock is the one that the foreign key takes anyway; taken here, it skips a post that has just
# gone. The answer has a row for each view: whether it is the author's, and how many were new.
RECORD = f"""
WITH seen AS (
    SELECT post_id, viewer, user_id, (
        SELECT author_id FROM feed_post post
        WHERE id = post_id AND {visibility.READABLE} FOR KEY SHARE
    )
    FROM (
        SELECT unnest((SELECT %(posts)s::bigint[])), unnest((SELECT %(viewers)s::uuid[])),
               unnest((SELECT %(users)s::bigint[]))
    ) reported (post_id, viewer, user_id)
), added AS (
    INSERT INTO engagement_view (post_id, viewer, signed_in, day, created_at)
    SELECT post_id, viewer, user_id > 0, %(day)s, %(now)s FROM seen
    WHERE author_id <> user_id ON CONFLICT DO NOTHING RETURNING post_id
)
SELECT author_id = user_id, (SELECT count(*) FROM added) FROM seen
"""


def record(views: Sequence[tuple[int, Viewer]], *, now: datetime) -> int:
    """Record each (post id, viewer) once per UTC day. Returns how many were new.

    Posts that are missing or not visible are skipped, and so is a post's own author. `now` is
    in UTC, and is the moment that the viewers were made for.
    """
    if not views:
        return 0
    # Sorted, because two batches that insert the same rows in opposite orders deadlock.
    reported = sorted((post_id, key.hex, user_id or 0) for post_id, (key, user_id) in views)
    posts, viewers, users = map(sql.array, zip(*reported, strict=True))
    rows = sql.prepared(
        RECORD, {"posts": posts, "viewers": viewers, "users": users, "day": now.date(), "now": now}
    )
    added = rows[0][1]
    metrics.views.inc(added)
    if added < len(views):
        own = [is_own for is_own, _ in rows]
        metrics.views_by_authors.inc(own.count(True))
        metrics.views_of_missing_posts.inc(own.count(None))
        metrics.views_repeated.inc(own.count(False) - added)
    return added
