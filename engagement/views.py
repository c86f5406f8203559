"""Recording views. They reach the live count at once, and lists with the next refresh."""

import functools
import itertools
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from engagement import metrics, visibility
from engagement.storage import sql
from engagement.storage.microbatch import MicroBatcher
from engagement.viewers import Viewer


class Row(NamedTuple):
    post_id: int
    viewer: str
    at: datetime
    user_id: int  # In place of an account's id, a vouched viewer has -1 and any other 0.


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

    Outside a transaction, it may share a commit with other requests' views, and returns after that.
    """
    rows = [
        Row(post_id, key.hex, at or now, user_id or -vouched)
        for (post_id, (key, user_id, vouched)), at in itertools.zip_longest(views, times)
    ]
    return _batcher(source)(rows) if rows else 0


@functools.cache
def _batcher(source: str | None) -> MicroBatcher[list[Row], int]:
    return MicroBatcher(functools.partial(_insert, source))


# The lock is the one that the foreign key takes anyway; taken here, it skips a post that has just
# gone. The answer has a row for each view: its place, whether it is the author's, and if it is new.
RECORD = """
WITH seen AS (
    SELECT *, (at AT TIME ZONE 'UTC')::date AS day, (
        SELECT author_id FROM feed_post post WHERE id = post_id AND {readable} FOR KEY SHARE
    )
    FROM unnest(
        (SELECT %(posts)s::bigint[]), (SELECT %(viewers)s::uuid[]),
        (SELECT %(times)s::timestamptz[]), (SELECT %(users)s::bigint[])
    ) WITH ORDINALITY reported (post_id, viewer, at, user_id, nth)
), added AS (
    INSERT INTO engagement_view (post_id, viewer, signed_in, day, created_at)
    SELECT post_id, viewer, user_id <> 0, day, at FROM seen
    WHERE author_id <> user_id ON CONFLICT DO NOTHING RETURNING post_id, viewer, day
)
SELECT nth, author_id = user_id, (post_id, viewer, day) IN (TABLE added) FROM seen
"""


def _insert(source: str | None, reports: list[list[Row]]) -> list[int]:
    """How many of each report's views were new. One that is in several counts for one of them."""
    # Sorted, because two batches that insert the same rows in opposite orders deadlock.
    ordered = sorted((row, report) for report, rows in enumerate(reports) for row in rows)
    posts, viewers, moments, users = zip(*(row for row, _ in ordered), strict=True)
    parameters = {
        "posts": sql.array(posts),
        "viewers": sql.array(viewers),
        "times": sql.times(moments),
        "users": sql.array(users),
        "source": source,
    }
    answers = sql.prepared(visibility.within(RECORD, source), parameters)
    added, credited = [0] * len(reports), set()
    for nth, is_own, is_new in answers:
        row, report = ordered[nth - 1]
        if is_own is None:
            metrics.views_of_missing_posts.inc()
        elif is_own:
            metrics.views_by_authors.inc()
        elif not is_new or (key := (row.post_id, row.viewer, row.at.date())) in credited:
            metrics.views_repeated.inc()
        else:
            credited.add(key)
            added[report] += 1
    metrics.views.inc(len(credited))
    return added
