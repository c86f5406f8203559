"""Finds what went round the triggers, or was edited by hand, and has it counted again.

Each turn checks the next posts against the totals that reconcile keeps true, and the next subjects
against their posts. A check is one statement and allows for the queues, so traffic is no drift.
"""

import logging

from django.core.cache import cache

from engagement.storage import batches, sql
from feed.stats import parts, tally
from feed.stats.models import StalePost

logger = logging.getLogger(__name__)

POSTS = 2_000
SUBJECTS = 200

NEXT_POSTS = """
(SELECT id FROM feed_post WHERE id > %(after)s::bigint ORDER BY 1 LIMIT %(size)s)
UNION
(SELECT post_id FROM stats_countedpost WHERE post_id > %(after)s::bigint ORDER BY 1 LIMIT %(size)s)
ORDER BY 1 LIMIT %(size)s
"""
# The subjects of a post are in no order.
PLACE = tally.PLACE.replace("subjects", "ARRAY(SELECT unnest(subjects) ORDER BY 1) subjects")
# It passes over queued posts and their threads, mends the threads' replies, and queues the rest.
CHECK_POSTS = f"""
WITH RECURSIVE ids AS (
    SELECT unnest(%(ids)s::bigint[]) post_id
    EXCEPT
    SELECT unnest(ARRAY[post_id, (
        SELECT root_id FROM stats_countedpost WHERE post_id = queued.post_id
    )]) FROM stats_stalepost queued
), {tally.FOUND}, thread (root_id, post_id) AS (
    SELECT post_id, post_id FROM found WHERE visible AND root_id IS NULL
    UNION ALL
    SELECT root_id, reply.post_id FROM thread, LATERAL (
        SELECT post_id FROM feed_reply WHERE parent_id = thread.post_id OFFSET 0
    ) reply
), miscounted AS (
    SELECT root_id post_id, hour, sum(replies) FROM thread, LATERAL (
        SELECT hour, -replies FROM stats_replytotal WHERE post_id = thread.post_id
        UNION ALL
        SELECT engagement_hour(created_at), 1 FROM stats_countedpost
        WHERE post_id = thread.post_id AND root_id = thread.root_id
    ) sides (hour, replies)
    GROUP BY 1, 2 HAVING sum(replies) <> 0
), threads AS (
    INSERT INTO stats_replytotal AS t (post_id, hour, replies) TABLE miscounted
    ON CONFLICT (post_id, hour) DO UPDATE SET replies = t.replies + excluded.replies
), expected AS (
    SELECT {PLACE}, numbers.* FROM found, LATERAL (
        SELECT coalesce(sum(likes), 0), coalesce(sum(views), 0), coalesce(sum(replies), 0) FROM (
            SELECT likes, views, 0 replies FROM engagement_total WHERE post_id = found.post_id
            UNION ALL
            SELECT 0, 0, replies FROM stats_replytotal WHERE post_id = found.post_id
            UNION ALL
            SELECT -likes, -views, -replies FROM stats_change WHERE post_id = found.post_id
        ) parts
    ) numbers
    WHERE visible
), stored AS (
    SELECT {PLACE}, likes, views, replies FROM stats_countedpost
    WHERE post_id = ANY(ARRAY(TABLE ids))
)
INSERT INTO stats_stalepost (post_id, repaired)
SELECT post_id, true FROM (
    (TABLE expected EXCEPT TABLE stored) UNION ALL (TABLE stored EXCEPT TABLE expected)
) different
UNION SELECT post_id, true FROM miscounted
UNION SELECT post_id, true FROM stored, unnest(subjects) subject
WHERE (SELECT true FROM stats_subject WHERE key = subject) IS NULL
RETURNING post_id
"""

NEXT_SUBJECTS = """
(SELECT key FROM stats_subject WHERE key > %(after)s::varchar ORDER BY 1 LIMIT %(size)s)
UNION
(SELECT DISTINCT subject FROM stats_sum WHERE subject > %(after)s::varchar
 ORDER BY 1 LIMIT %(size)s)
ORDER BY 1 LIMIT %(size)s
"""
# Each part names a check, in which the stored numbers and the true ones must cancel out.
CHECK_SUBJECTS = f"""
WITH wanted AS (SELECT unnest(%(keys)s::varchar[]) AS key), {tally.PEOPLE}, own AS (
    SELECT key, (SELECT summed FROM stats_subject WHERE key = wanted.key), posts.*
    FROM wanted, LATERAL (
        SELECT sum(likes) likes, sum(views) views, sum(replies) replies,
               count(*) FILTER (WHERE root_id IS NULL) posts
        FROM stats_countedpost WHERE subjects @> ARRAY[key]
    ) posts
), sums AS (
    SELECT * FROM stats_sum WHERE subject = ANY(%(keys)s::varchar[])
), parts (subject, checked, {", ".join(tally.FIGURES)}) AS (
    SELECT key, 'totals', likes, views, 0, replies, 0, 0, 0 FROM own
    UNION ALL
    SELECT key, 'totals', -likes, -views, 0, -replies, 0, 0, 0 FROM stats_subject
    WHERE key = ANY(%(keys)s::varchar[])
    UNION ALL
    SELECT key, 'days', likes, views, 0, replies, posts, 0, 0 FROM own WHERE summed
    UNION ALL
    SELECT subject, 'days', 0, 0, 0, 0, 0, followers, signups FROM people
    UNION ALL
    SELECT subject, 'days', 0, 0, 0, 0, 0, -followers, -signups FROM stats_change
    WHERE subject IN (TABLE wanted)
    UNION ALL
    SELECT subject, 'days', -likes, -views, 0, -replies, -posts, -followers, -signups FROM sums
    WHERE NOT hourly
    UNION ALL
    SELECT subject, engagement_day(start)::text,
           {", ".join(f"sign * {name}" for name in tally.FIGURES)}
    FROM sums, LATERAL (SELECT CASE WHEN hourly THEN 1 ELSE -1 END) side (sign)
    WHERE start >= (SELECT engagement_hours_since()) AND isfinite(start) AND NOT subject ^@ 'tag'
)
SELECT DISTINCT subject FROM parts GROUP BY subject, checked
HAVING {" OR ".join(f"sum({name}) <> 0" for name in tally.FIGURES)}
"""


def take_turn() -> list[int | str]:
    """The posts and subjects that were wrong. The posts are left in their queue."""
    if StalePost.objects.all()[POSTS:].exists():
        return []
    with batches.by_index(parts.PROBES):
        ids = _next(NEXT_POSTS, "posts", size=POSTS, start=0)
        sql.lock(tally.LOCK)
        wrong = [pk for (pk,) in sql.prepared(CHECK_POSTS, {"ids": sql.array(ids)})]
    with batches.by_index(parts.PROBES):
        keys = _next(NEXT_SUBJECTS, "subjects", size=SUBJECTS, start="")
        subjects = [key for (key,) in sql.prepared(CHECK_SUBJECTS, {"keys": keys})]
    if subjects:
        tally.recount(subjects)
    if wrong or subjects:
        logger.warning("Statistics drifted in %d posts and %d sums.", len(wrong), len(subjects))
    return wrong + subjects


def _next(statement: str, name: str, *, size: int, start: int | str) -> list[int | str]:
    """The keys after those of the last turn, and from the start once it has been through all."""
    cursor = f"audited-{name}"
    after = cache.get(cursor, start)
    keys = [key for (key,) in sql.prepared(statement, {"after": after, "size": size})]
    cache.set(cursor, keys[-1] if len(keys) == size else start, timeout=None)
    return keys
