"""Recording views. They reach the live count at once, and lists with the next refresh."""

from collections.abc import Sequence
from datetime import datetime

from engagement import metrics, sql
from engagement.viewers import Viewer

# Sorted, because two batches that insert the same rows in opposite orders deadlock. The lock is
# the one that the foreign key takes anyway; taken here, it skips a post that has just gone.
RECORD = """
WITH seen AS (
    SELECT post_id, viewer, user_id, (
        SELECT author_id FROM feed_post WHERE id = post_id AND visible FOR KEY SHARE
    )
    FROM unnest(
        (SELECT %(posts)s::bigint[]), (SELECT %(viewers)s::uuid[]), (SELECT %(users)s::bigint[])
    ) reported (post_id, viewer, user_id)
), added AS (
    INSERT INTO engagement_view (post_id, viewer, signed_in, day, created_at)
    SELECT post_id, viewer, user_id > 0, %(day)s, %(now)s FROM seen
    WHERE author_id <> user_id ORDER BY post_id, viewer
    ON CONFLICT DO NOTHING RETURNING post_id
)
SELECT (SELECT count(*) FROM added), count(author_id), count(*) FILTER (WHERE author_id = user_id)
FROM seen
"""


def record(views: Sequence[tuple[int, Viewer]], *, now: datetime) -> int:
    """Record each (post id, viewer) once per UTC day. Returns how many were new.

    Posts that are missing or not visible are passed over, and so is a post's own author. `now` is
    in UTC, and is the moment that the viewers were made for.
    """
    if not views:
        return 0
    [(added, visible, own)] = sql.prepared(
        RECORD,
        {
            "posts": sql.array(post_id for post_id, _ in views),
            "viewers": f"{{{','.join(viewer.key.hex for _, viewer in views)}}}",
            "users": sql.array(viewer.user_id or 0 for _, viewer in views),
            "day": now.date(),
            "now": now,
        },
    )
    for counter, number in (
        (metrics.views, added),
        (metrics.views_by_authors, own),
        (metrics.views_repeated, visible - own - added),
        (metrics.views_of_missing_posts, len(views) - visible),
    ):
        if number:
            counter.inc(number)
    return added
