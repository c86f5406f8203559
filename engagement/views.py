"""Recording views. They reach the live count at once, and lists with the next refresh."""

import itertools
from collections.abc import Sequence
from datetime import datetime

from engagement import metrics, visibility
from engagement.storage import sql
from engagement.viewers import Viewer

# The lock is the one that the foreign key takes anyway; taken here, it skips a post that has just
# gone. The answer has a row for each view: whether it is the author's, and how many were new.
RECORD = """
WITH seen AS (
    SELECT post_id, viewer, user_id, coalesce(at, %(now)s) AS at, (
        SELECT author_id FROM feed_post post WHERE id = post_id AND {readable} FOR KEY SHARE
    )
    FROM (
        SELECT unnest((SELECT %(posts)s::bigint[])), unnest((SELECT %(viewers)s::uuid[])),
               unnest((SELECT %(users)s::bigint[])), unnest((SELECT %(times)s::timestamptz[]))
    ) reported (post_id, viewer, user_id, at)
), added AS (
    INSERT INTO engagement_view (post_id, viewer, signed_in, day, created_at)
    SELECT post_id, viewer, user_id <> 0, (at AT TIME ZONE 'UTC')::date, at FROM seen
    WHERE author_id <> user_id ON CONFLICT DO NOTHING RETURNING post_id
)
SELECT author_id = user_id, (SELECT count(*) FROM added) FROM seen
"""


def record(
    views: Sequence[tuple[int, Viewer]],
    *,
    now: datetime,
    source: str | None = None,
    times: Sequence[datetime | None] = (),
) -> int:
    """Record each (post id, viewer) once per UTC day. Returns how many were new.

    Posts that are missing, not visible or not of `source` are skipped, and so is a post's own
    author. Each view happened at its place in `times`, or else `now`. Those are in UTC, and are
    the moments that the viewers were made for.
    """
    if not views:
        return 0
    # Sorted, because two batches that insert the same rows in opposite orders deadlock.
    # In place of an account's id, a vouched viewer has -1 and any other 0.
    reported = sorted(
        (post_id, key.hex, at or now, user_id or -vouched)
        for (post_id, (key, user_id, vouched)), at in itertools.zip_longest(views, times)
    )
    posts, viewers, moments, users = zip(*reported, strict=True)
    parameters = {
        "posts": sql.array(posts),
        "viewers": sql.array(viewers),
        "users": sql.array(users),
        "times": sql.times(moments if any(times) else ()),
        "now": now,
        "source": source,
    }
    rows = sql.prepared(visibility.within(RECORD, source), parameters)
    added = rows[0][1]
    metrics.views.inc(added)
    if added < len(views):
        own = [is_own for is_own, _ in rows]
        metrics.views_by_authors.inc(own.count(True))
        metrics.views_of_missing_posts.inc(own.count(None))
        metrics.views_repeated.inc(own.count(False) - added)
    return added
