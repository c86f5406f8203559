"""Keeps the subjects' totals and sums, by working through the queues.

What a counted post has given its subjects is always what the fold has passed on, less its queued
changes. Each step is one statement that keeps this true, so a killed worker loses nothing.

Only a large subject gets a row for each day. A small one is read from its posts, because such rows
for every author and tag would take more room than the views themselves.
"""

from collections.abc import Iterable
from typing import Any

from engagement.storage import batches, sql
from feed.stats import parts
from feed.stats.models import Change, StalePost, Subject, Sum

LOCK = "statistics"
# A subject is large from this size, in dated likes, views and replies.
LARGE = 10_000
# Looking a post up costs as much as reading this many of those.
POST_SIZE = 20
POSTS_AT_ONCE = 1_000
SUBJECTS_AT_ONCE = 200

FIGURES = ("likes", "views", "member_views", "replies", "posts", "followers", "signups")
# `written` counts a post or a reply itself, at the hour that it was written.
PARTS = f"parts (subject, hour, {', '.join(FIGURES)}, written)"
DAY = "engagement_day(hour)"
LIFETIME = f"sum(likes), sum(views), sum(replies), min({DAY}), max({DAY})"

# The end of each statement below. It adds PARTS to their subjects, and finds the newly large ones.
ADD = f"""
subjects AS (
    INSERT INTO stats_subject AS t (key, kind, likes, views, replies, first_day, last_day, size)
    SELECT subject, split_part(subject, '/', 1), {LIFETIME}, coalesce(
        sum(likes + views + replies + {POST_SIZE} * written) FILTER (WHERE hour IS NOT NULL), 0
    )
    FROM parts WHERE followers = 0 AND signups = 0 GROUP BY subject
    ON CONFLICT (key) DO UPDATE SET
        likes = t.likes + excluded.likes, views = t.views + excluded.views,
        replies = t.replies + excluded.replies, size = t.size + excluded.size,
        first_day = least(t.first_day, excluded.first_day),
        last_day = greatest(t.last_day, excluded.last_day)
    RETURNING key, summed, size
), sums AS (
    INSERT INTO stats_sum AS t (subject, hourly, start, {", ".join(FIGURES)})
    SELECT subject, hourly, start, {", ".join(f"sum({name})" for name in FIGURES)}
    FROM parts, LATERAL (
        VALUES (false, coalesce(engagement_midnight({DAY}), '-infinity')), (true, hour)
    ) period (hourly, start)
    WHERE ((followers, signups) <> (0, 0) OR subject IN (SELECT key FROM subjects WHERE summed))
      AND (NOT hourly OR hour >= (SELECT engagement_hours_since()) AND NOT subject ^@ 'tag')
    GROUP BY 1, 2, 3 HAVING {" OR ".join(f"sum({name}) <> 0" for name in FIGURES)} ORDER BY 1, 2, 3
    ON CONFLICT (subject, hourly, start) DO UPDATE SET
        {", ".join(f"{name} = t.{name} + excluded.{name}" for name in FIGURES)}
), active AS (
    INSERT INTO stats_activeday AS t (scope, day, changes)
    SELECT DISTINCT substr(subject, length('site/') + 1), {DAY}, 1 FROM parts
    WHERE subject ^@ 'site/' AND hour IS NOT NULL AND (likes <> 0 OR written <> 0)
    ON CONFLICT (scope, day) DO UPDATE SET changes = t.changes + 1
)
SELECT ARRAY(SELECT key FROM subjects WHERE size >= %(large)s AND NOT summed)
"""

TAKE = "DELETE FROM {0} WHERE id = ANY(ARRAY(SELECT id FROM {0} ORDER BY id LIMIT %(rows)s))"
# The queued changes named `pending`, for the subjects that their posts have been counted for.
PENDING = """
SELECT subject.key, hour, likes, views, member_views, replies, 0, followers, signups, 0
FROM pending, unnest(coalesce(
    (SELECT subjects FROM stats_countedpost WHERE post_id = pending.post_id), ARRAY[subject]
)) subject (key) WHERE subject.key IS NOT NULL
"""
APPLY = f"""
WITH pending AS ({TAKE.format("stats_change")} RETURNING *), counted AS (
    UPDATE stats_countedpost t SET
        likes = t.likes + more.likes, views = t.views + more.views,
        replies = t.replies + more.replies, first_day = least(t.first_day, more.first_day),
        last_day = greatest(t.last_day, more.last_day)
    FROM (SELECT post_id, {LIFETIME} FROM pending GROUP BY 1)
        more (post_id, likes, views, replies, first_day, last_day)
    WHERE t.post_id = more.post_id
), {PARTS} AS ({PENDING}), {ADD}
"""

# A post's own numbers and the post itself, hour by hour, as they are for a row of `CountedPost`.
OWN = f"""(
    SELECT hour, sum(likes)::bigint, sum(views)::bigint, sum(member_views)::bigint,
           sum(replies)::bigint, 0, 0
    FROM ({parts.FOLDED}) folded ({parts.COLUMNS}) GROUP BY 1
    UNION ALL
    SELECT engagement_hour(post.created_at), 0, 0, 0, 0, (post.root_id IS NULL)::int, 1
) own ({parts.COLUMNS}, posts, written)"""
PLACE = "post_id, author_id, root_id, created_at, scope, subjects"

# The PLACE that each of the posts named `ids` has now, and whether it is visible.
FOUND = """
found AS (
    SELECT id post_id, CASE WHEN NOT unlisted THEN author_id END author_id,
           (SELECT root_id FROM feed_reply WHERE post_id = id), created_at, scope,
           ARRAY(
               SELECT 'site/' || scope
               UNION SELECT 'author/' || author_id WHERE NOT unlisted
               UNION SELECT 'tag:' || scope || '/' || tag FROM unnest(tags) tag
           )::varchar[] subjects,
           visible
    FROM feed_post, LATERAL (SELECT CASE WHEN unlisted THEN source_id ELSE '' END) site (scope)
    WHERE id = ANY(ARRAY(TABLE ids))
)"""

# Takes each stale post out of the subjects that it had, and puts it into those that it has.
MOVE = f"""
WITH taken AS ({TAKE.format("stats_stalepost")} RETURNING *),
ids AS (SELECT DISTINCT post_id FROM taken), {FOUND}, sides AS (
    SELECT -1 sign, {PLACE} FROM stats_countedpost WHERE post_id = ANY(ARRAY(TABLE ids))
    UNION ALL
    SELECT 1, {PLACE} FROM found WHERE visible
), hours AS (
    SELECT * FROM sides post, LATERAL {OWN}
), pending AS (
    DELETE FROM stats_change WHERE post_id = ANY(ARRAY(TABLE ids)) RETURNING *
), left_out AS (
    DELETE FROM stats_countedpost
    WHERE post_id = ANY(ARRAY(TABLE ids EXCEPT SELECT post_id FROM found WHERE visible))
), counted AS (
    INSERT INTO stats_countedpost ({PLACE}, likes, views, replies, first_day, last_day)
    SELECT {PLACE}, {LIFETIME} FROM hours WHERE sign = 1 GROUP BY {PLACE} ORDER BY post_id
    ON CONFLICT (post_id) DO UPDATE SET ({PLACE}, likes, views, replies, first_day, last_day) = (
        SELECT {PLACE}, likes, views, replies, first_day, last_day FROM (SELECT excluded.*) new
    )
), answered AS (
    INSERT INTO stats_change (post_id, hour, replies)
    SELECT root_id, engagement_hour(created_at), sum(sign) FROM sides
    WHERE root_id IS NOT NULL GROUP BY 1, 2 HAVING sum(sign) <> 0
    RETURNING post_id, hour, replies
), threads AS (
    INSERT INTO stats_replytotal AS t (post_id, hour, replies) TABLE answered
    ON CONFLICT (post_id, hour) DO UPDATE SET replies = t.replies + excluded.replies
), {PARTS} AS (
    SELECT subject, hour, sign * likes, sign * views, sign * member_views, sign * replies,
           sign * posts, 0, 0, sign * written
    FROM hours, unnest(subjects) subject
    UNION ALL {PENDING}
), {ADD}, ARRAY(
    SELECT DISTINCT unnest(subjects) FROM (
        SELECT post_id, subjects FROM sides UNION ALL SELECT post_id, subjects FROM found
    ) either WHERE post_id IN (SELECT post_id FROM taken WHERE repaired)
)
"""

# The followers and sign-ups of the subjects named `wanted`, from their rows.
PEOPLE = """
follows AS (
    SELECT key, follower_id, created_at FROM wanted, feed_follow WHERE key = 'site/'
    UNION ALL
    SELECT key, follower_id, created_at FROM wanted, LATERAL (
        SELECT * FROM feed_follow WHERE followed_id = substring(key FROM '^author/(.*)')::bigint
        OFFSET 0
    ) own
), people (subject, hour, followers, signups) AS (
    SELECT key, engagement_hour(created_at), count(*), 0 FROM follows
    WHERE (SELECT is_active FROM feed_user WHERE id = follower_id) GROUP BY 1, 2
    UNION ALL
    SELECT subject, hour, 0, count(*)
    FROM feed_user, stats_signup(is_active, unlisted, source_id, external_id, created_at)
    WHERE EXISTS (SELECT FROM wanted WHERE key ^@ 'site/') AND subject IN (TABLE wanted)
    GROUP BY 1, 2
)"""

# Counts subjects that have been emptied, leaving out what is still queued for their posts.
RECOUNT = f"""
WITH wanted AS (SELECT unnest(%(keys)s::varchar[]) AS key), dropped AS (
    DELETE FROM stats_change WHERE subject IN (TABLE wanted)
), {PEOPLE}, {PARTS} AS (
    SELECT key, hour, sum(own.likes), sum(own.views), sum(own.member_views), sum(own.replies),
           sum(posts), 0, 0, sum(written)
    FROM wanted, LATERAL (
        SELECT post_id, root_id, created_at FROM stats_countedpost WHERE subjects @> ARRAY[key]
        OFFSET 0
    ) post, LATERAL (
        SELECT * FROM {OWN}
        UNION ALL
        SELECT hour, -likes, -views, -member_views, -replies, 0, 0 FROM stats_change
        WHERE post_id = post.post_id
    ) own GROUP BY 1, 2
    UNION ALL
    SELECT subject, hour, 0, 0, 0, 0, 0, followers, signups, 0 FROM people
), {ADD}
"""


def refresh(seconds: float = 2) -> None:
    """Work through the queues until they are empty, or for about this long."""
    batches.repeat(lambda: _any_waiting() and step(), seconds)


@batches.by_index(parts.PROBES)
def step() -> bool:
    """Take one batch from each queue. False if another worker is at it."""
    if not sql.lock(LOCK, wait=False):
        return False
    grown, repaired = _run(MOVE, rows=POSTS_AT_ONCE)
    Subject.objects.filter(pk__in=repaired).update(stale=True)
    _start_sums({*grown, *_run(APPLY, rows=batches.ROWS)[0]})
    return True


def _any_waiting() -> bool:
    return StalePost.objects.exists() or Change.objects.exists()


def recount_stale() -> None:
    """Count the subjects of repaired posts again."""
    stale = Subject.objects.filter(stale=True).values_list("pk", flat=True)
    for keys in sql.split(list(stale), SUBJECTS_AT_ONCE):
        recount(keys)


@batches.by_index(parts.PROBES)
def recount(keys: Iterable[str]) -> None:
    """Count these subjects from their posts. Statistics stand still meanwhile."""
    sql.lock(LOCK)
    _start_sums(_recount(set(keys)))


def _start_sums(keys: set[str]) -> None:
    if keys:
        Subject.objects.filter(pk__in=keys).update(summed=True)
        _recount(keys)


def _recount(keys: set[str]) -> set[str]:
    Sum.objects.filter(subject__in=keys).delete()
    Subject.objects.filter(pk__in=keys).update(likes=0, views=0, replies=0, size=0, stale=False)
    return set(_run(RECOUNT, keys=list(keys))[0])


def _run(statement: str, **parameters: Any) -> Any:
    return sql.prepared(statement, parameters | {"large": LARGE})[0]


PRUNE = f"""
WITH emptied AS (
    DELETE FROM stats_subject WHERE (size, likes, views, replies) = (0, 0, 0, 0) RETURNING key
), blank AS (
    DELETE FROM stats_sum WHERE subject = ANY(ARRAY(TABLE emptied))
    AND {" AND ".join(f"{name} = 0" for name in FIGURES)}
)
DELETE FROM stats_sum WHERE hourly AND start < (SELECT engagement_hours_since())
"""


def prune() -> None:
    """Forget the hours that have been merged into days, and subjects with no post left."""
    with batches.by_index(parts.PROBES):
        sql.lock(LOCK)
        sql.rows(PRUNE)
