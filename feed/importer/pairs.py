"""Importing likes, follows, mutes and blocks, and an export's record of those taken back."""

from collections.abc import Mapping
from itertools import permutations
from typing import Any

from engagement import visibility
from engagement.storage import sql
from feed.accounts import mutes
from feed.importer import plans
from feed.importer.plans import Planner, RowCounts

PLAN = """
SELECT line, user_id, target_id, created_at, parked, problem, detail,
       CASE WHEN withheld THEN 'its account or {target} is not public at the source'
            WHEN gone THEN 'its account or {target} was deleted here'
            WHEN repeated THEN 'repeated in the file'
            WHEN here.user_id IS NOT NULL THEN 'already here'
            WHEN retracted.user_id IS NOT NULL THEN 'removed here'
            WHEN '{name}' = 'follows' AND ({blocked}) THEN 'one blocks the other here' END AS skip
FROM (
    SELECT line, one.id AS user_id, other.id AS target_id, {created_at} AS created_at,
           one.restricted AS parked, one.gone OR other.gone AS gone,
           one.withheld OR other.withheld AS withheld,
           row_number() OVER (PARTITION BY one.id, other.id ORDER BY line) > 1 AS repeated,
           CASE WHEN problem IS NOT NULL THEN problem
                WHEN one.key IS NULL THEN '{one} is not among the users'
                WHEN other.key IS NULL THEN '{other} is not among the {target}s'
                WHEN '{target}' = 'user' AND one.id = other.id THEN 'nobody can {kind} themselves'
           END AS problem,
           CASE WHEN problem IS NOT NULL THEN detail
                WHEN one.key IS NULL THEN staged."{one}"
                WHEN other.key IS NULL THEN staged."{other}" END AS detail
    FROM staged_{name} staged
    LEFT JOIN known_users one ON one.key = staged."{one}"
    LEFT JOIN known_{target}s other ON other.key = staged."{other}"
) resolved
LEFT JOIN ({present}) here (user_id, target_id) USING (user_id, target_id)
LEFT JOIN (SELECT * FROM importer_retraction WHERE kind = '{kind}') retracted
    USING (user_id, target_id)
"""
PRESENT = {
    "like": "SELECT user_id, post_id FROM engagement_like"
    " UNION ALL SELECT user_id, post_id FROM engagement_parkedlike",
    "follow": "SELECT follower_id, followed_id FROM feed_follow",
    "mute": "SELECT user_id, target_id FROM feed_mute WHERE kind = 'mute'",
    "block": "SELECT user_id, target_id FROM feed_mute WHERE kind = 'block'",
}
SIDES = {
    "like": {"one": "user", "other": "post", "target": "post"},
    "follow": {"one": "follower", "other": "followed", "target": "user"},
    "mute": {"one": "user", "other": "target", "target": "user"},
    "block": {"one": "user", "other": "target", "target": "user"},
}
BLOCKED = " OR ".join(
    visibility.blocks(*pair) for pair in permutations(["resolved.user_id", "resolved.target_id"])
)


def _plan(name: str, kind: str, created_at: str = "NULL") -> str:
    return PLAN.format(
        name=name,
        kind=kind,
        created_at=created_at,
        present=PRESENT[kind],
        blocked=BLOCKED,
        **SIDES[kind],
    )


# Likers are listed by id, so ids are drawn in order of time. The rows then go in sorted as
# `likes.apply` sorts them, because two batches in different orders deadlock. They notify nobody.
BATCH_OF_LIKES = """
WITH batch AS (
    SELECT nextval('engagement_like_id_seq') AS id, user_id, target_id AS post_id, created_at,
           true AS quiet
    FROM plan_likes WHERE place BETWEEN %(first)s AND %(last)s ORDER BY place
)"""
WRITE_LIKES = f"""{BATCH_OF_LIKES}
INSERT INTO engagement_like (id, user_id, post_id, created_at, quiet)
SELECT * FROM batch ORDER BY user_id, post_id
"""
WRITE_LIKES_CHECKED = f"""{BATCH_OF_LIKES}, checked AS MATERIALIZED (
    SELECT *, (
        SELECT is_active FROM feed_user WHERE id = user_id AND deleted_at IS NULL FOR KEY SHARE
    ) AS active
    FROM batch WHERE (SELECT true FROM feed_post WHERE id = post_id FOR KEY SHARE)
), counted AS (
    INSERT INTO engagement_like (id, user_id, post_id, created_at, quiet)
    SELECT id, user_id, post_id, created_at, quiet FROM checked WHERE active
    ORDER BY user_id, post_id ON CONFLICT DO NOTHING RETURNING true
), parked AS (
    INSERT INTO engagement_parkedlike (like_id, user_id, post_id, created_at)
    SELECT id, user_id, post_id, created_at FROM checked WHERE NOT active
    ON CONFLICT DO NOTHING RETURNING true
)
SELECT (SELECT count(*) FROM counted) + (SELECT count(*) FROM parked)
"""


def load_likes(planner: Planner) -> RowCounts:
    # The likes of suspended accounts come last, so that they slow no other batch down.
    order = "parked, created_at NULLS FIRST, line"
    query = _plan("likes", "like", "created_at")
    write = plans.optimistic(WRITE_LIKES, _write_likes_checked)
    return planner.load("likes", query, write, table="engagement_like", order=order)


def _write_likes_checked(batch: Mapping[str, Any]) -> int:
    return sql.rows(WRITE_LIKES_CHECKED, batch)[0][0]


WRITE_FOLLOWS = """
INSERT INTO feed_follow (follower_id, followed_id, created_at)
SELECT user_id, target_id, created_at FROM plan_follows WHERE place BETWEEN %(first)s AND %(last)s
"""
WRITE_FOLLOWS_CHECKED = f"""{WRITE_FOLLOWS}
  AND (SELECT true FROM feed_user WHERE id = user_id FOR KEY SHARE)
  AND (SELECT true FROM feed_user WHERE id = target_id FOR KEY SHARE)
ON CONFLICT DO NOTHING
"""


def load_follows(planner: Planner) -> RowCounts:
    query = _plan("follows", "follow", "created_at")
    write = plans.optimistic(WRITE_FOLLOWS, WRITE_FOLLOWS_CHECKED)
    return planner.load("follows", query, write, table="feed_follow", order="user_id, target_id")


WITHIN_LIMIT = """
SELECT line, user_id, target_id, detail, skip, coalesce(problem, CASE
    WHEN skip IS NULL AND coalesce(held, 0) + row_number() OVER (
        PARTITION BY user_id, coalesce(problem, skip) IS NULL ORDER BY line
    ) > {limit} THEN 'an account can mute and block at most {limit:,}' END) AS problem
FROM ({plan}) pairs
LEFT JOIN (SELECT user_id, count(*) AS held FROM feed_mute GROUP BY 1) here USING (user_id)
"""
# A block ends the follows between the two accounts, as one that is made here does.
WRITE_MUTES = """
WITH batch AS MATERIALIZED (
    SELECT user_id, target_id FROM plan_{kind}s WHERE place BETWEEN %(first)s AND %(last)s
      AND (SELECT true FROM feed_user WHERE id = user_id FOR KEY SHARE)
      AND (SELECT true FROM feed_user WHERE id = target_id FOR KEY SHARE)
), unfollowed AS (
    DELETE FROM feed_follow WHERE '{kind}' = 'block' AND (follower_id, followed_id) IN (
        TABLE batch UNION ALL SELECT target_id, user_id FROM batch
    )
)
INSERT INTO feed_mute (user_id, target_id, kind) SELECT *, '{kind}' FROM batch
ON CONFLICT DO NOTHING
"""


def load_mutes(planner: Planner, kind: str) -> RowCounts:
    name = f"{kind}s"
    query = WITHIN_LIMIT.format(plan=_plan(name, kind), limit=mutes.MAX_MUTES)
    write = WRITE_MUTES.format(kind=kind)
    outcome = planner.load(name, query, write, table="feed_mute", order="user_id, target_id")
    if outcome.created and not planner.dry_run:
        # Every like probes this table with a prepared plan, however few rows it has.
        sql.rows("ANALYZE (SKIP_LOCKED) feed_mute")
    return outcome


WRITE_RETRACTIONS = """
INSERT INTO importer_retraction (user_id, target_id, kind)
SELECT user_id, target_id, '{kind}' FROM plan_un{kind}s WHERE place BETWEEN %(first)s AND %(last)s
ON CONFLICT DO NOTHING
"""


def load_retractions(planner: Planner, kind: str) -> RowCounts:
    name = f"un{kind}s"
    write = WRITE_RETRACTIONS.format(kind=kind)
    return planner.load(name, _plan(name, kind), write, table="importer_retraction")
