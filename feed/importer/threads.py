"""Giving imported replies their places, whatever their order in the file.

Every post of a thread gets its id before any is written, and they go in by depth, so a parent's
row comes before its replies'. A parent that is not stored gets an id too, as a `Gap`.
"""

from collections.abc import Mapping
from typing import Any

from engagement.models import ReconcileRun
from engagement.reconcile import runs
from engagement.storage import sql
from feed.importer import identities, plans, statuses
from feed.importer.models import Gap
from feed.importer.plans import Planner, RowCounts
from feed.models import MAX_DEPTH

IDS = f"""(
    SELECT coalesce(id, rejected_id) FROM staged_posts
    UNION ALL SELECT external_id FROM {identities.PLACES} here WHERE source_id = %(source)s
) known (key)"""
# Tools write "no parent" as 0, -1 or NULL. Any of them may also be a post's id.
CLEAR_EMPTY = f"""
UPDATE staged_posts SET reply_to = '' WHERE reply_to <> '' AND lower(reply_to) = ANY(%(empty)s)
  AND reply_to NOT IN (SELECT key FROM {IDS} WHERE lower(key) = ANY(%(empty)s))
"""
# A spreadsheet may show this column as 1,002, and the ids as 1002.
UNGROUP = f"""
UPDATE staged_posts SET reply_to = regexp_replace(reply_to, '[^0-9]', '', 'g')
WHERE reply_to ~ %(grouped)s AND NOT EXISTS (SELECT FROM {IDS} WHERE key ~ %(grouped)s)
"""
GROUPED = "^[1-9][0-9]{0,2}([,.' \u00a0\u202f\u2019][0-9]{3})+$"
HAS_REPLIES = "SELECT 1 FROM staged_posts WHERE reply_to <> '' LIMIT 1"


def prepare(planner: Planner) -> None:
    """Make each `reply_to` an id, and finish what an interrupted import left."""
    if planner.run(HAS_REPLIES):
        planner.run(CLEAR_EMPTY, empty=[*statuses.EMPTY, "0", "-1"])
        planner.run(UNGROUP, grouped=GROUPED)
    settle(planner)


# Each post that the files have or name. A stored post keeps its place, so only one that is not
# stored and has no parent here is `movable`. A node lies `step` levels under the one `above` it:
# its parent, or for a stored reply its root, if that root is a gap that now gets a parent.
NODES = f"""
WITH listed AS (
    SELECT DISTINCT ON (key) * FROM (
        SELECT line, coalesce(id, rejected_id) AS key, origin,
               coalesce(origin_id, rejected_id) AS origin_id, reply_to, created_at,
               coalesce(problem, skip) IS NULL AS new, problem
        FROM ({{posts}}) post
        UNION ALL
        SELECT line, id, {identities.ORIGIN}, reply_to, created_at, false, problem FROM staged_gaps
    ) every WHERE key <> '' AND %(threaded)s ORDER BY key, new DESC, problem IS NOT NULL, line
), named AS (
    SELECT line, key, origin, origin_id, nullif(reply_to, '') AS reply_to, created_at, new
    FROM listed
    UNION ALL
    SELECT NULL, key, %(source)s, key, NULL, NULL, false FROM (
        SELECT reply_to FROM listed WHERE reply_to <> '' EXCEPT SELECT key FROM listed
    ) absent (key)
), found AS (
    SELECT named.*, here.post_id, stored IS TRUE AS stored, parent_id, root_id, depth,
           stored IS NOT TRUE AND parent_id IS NULL AND reply_to IS NOT NULL AS movable
    FROM named
    LEFT JOIN {identities.PLACES} here ON (source_id, external_id) = (origin, origin_id)
    LEFT JOIN feed_reply USING (post_id)
), heights AS (
    SELECT root_id AS post_id, max(depth) AS height FROM feed_reply
    WHERE root_id IN (SELECT post_id FROM found WHERE movable) GROUP BY 1
)
SELECT found.*, coalesce(height, 0) AS height,
       CASE WHEN found.movable THEN found.reply_to ELSE root.key END AS above,
       CASE WHEN found.movable THEN 1 ELSE coalesce(found.depth, 0) END AS step
FROM found LEFT JOIN heights USING (post_id)
LEFT JOIN found root ON root.post_id = found.root_id AND root.movable
"""
# A node has one above it, so the walk down from the tops meets each once, and never enters a cycle.
# OFFSET 0 makes each step probe the index. A join might read all nodes at every level.
PLACED = f"""
WITH RECURSIVE walk (key, top, level, too_deep) AS (
    SELECT key, key, step, false FROM nodes WHERE above IS NULL
    UNION ALL
    SELECT below.key, top, level + step, too_deep OR level + step + height > {MAX_DEPTH}
    FROM walk, LATERAL (SELECT * FROM nodes WHERE above = walk.key OFFSET 0) below
), written (key, above) AS (
    SELECT key, above FROM nodes JOIN walk USING (key)
    WHERE NOT too_deep AND (new OR movable AND post_id IS NOT NULL)
    UNION
    SELECT gap.key, gap.above FROM written, LATERAL (
        SELECT * FROM nodes WHERE key = written.above AND NOT new AND post_id IS NULL OFFSET 0
    ) gap
), numbered AS MATERIALIZED (
    SELECT nodes.*, top, level, too_deep, written.key IS NOT NULL AS written,
           CASE WHEN post_id IS NOT NULL THEN post_id
                WHEN written.key IS NOT NULL AND NOT %(dry_run)s THEN nextval('feed_post_id_seq')
           END AS id
    FROM nodes LEFT JOIN walk USING (key) LEFT JOIN written USING (key)
    -- Ids break ties between replies, so an export's keep their order.
    ORDER BY created_at, CASE WHEN %(exported)s THEN lpad(key, 20, '0') END COLLATE "C", line
)
SELECT node.line, node.key, node.origin, node.origin_id, node.new, node.written, node.stored,
       node.id AS post_id, node.post_id IS NOT NULL AS was_gap, node.level AS depth,
       CASE WHEN node.movable THEN parent.id ELSE node.parent_id END AS parent_id,
       coalesce(top.root_id, top.id) AS root_id,
       coalesce(node.created_at, (SELECT min(created_at) FROM nodes WHERE above = node.key), now())
           AS created_at,
       node.movable AND parent.line IS NULL AND NOT parent.stored AS orphaned,
       CASE WHEN node.level IS NULL THEN 'reply_to leads into a cycle'
            WHEN node.too_deep THEN 'its thread would be more than {MAX_DEPTH:,} replies deep'
       END AS problem
FROM numbered node
LEFT JOIN numbered parent ON parent.key = node.above
LEFT JOIN numbered top ON top.key = node.top
"""
HAS_GAPS = f"""
SELECT 1 FROM (SELECT {identities.ORIGIN} FROM staged_posts) staged
JOIN importer_gap ON (source_id, external_id) = (origin, origin_id)
UNION ALL SELECT 1 FROM staged_gaps LIMIT 1
"""
PLAN_PLACES = """
SELECT line, origin, origin_id, post_id, parent_id, depth, problem, NULL AS skip
FROM placed WHERE written AND NOT new
"""
MARK_UNSETTLED = """
UPDATE importer_gap SET unsettled = true
WHERE post_id IN (SELECT post_id FROM placed WHERE written AND was_gap) AND NOT %(dry_run)s
"""


def place(planner: Planner, posts: str, *, exported: bool) -> RowCounts:
    """Make `placed`, given the query that checks the staged posts. Returns the planned gaps.

    It is empty if the files can touch no thread.
    """
    threaded = bool(planner.run(HAS_REPLIES) or planner.run(HAS_GAPS))
    planner.materialize("nodes", NODES.format(posts=posts), threaded=threaded)
    planner.run("CREATE INDEX ON nodes (key); CREATE INDEX ON nodes (above)")
    planner.materialize("placed", PLACED, exported=exported)
    planner.run("CREATE INDEX ON placed (post_id)")
    planner.run(MARK_UNSETTLED)
    planned = planner.plan("places", PLAN_PLACES, order="depth, line")
    identities.add_sources(planner, "places")
    return planned


# The gaps that a batch of posts needs: those above it, and its own posts whose author has just
# been deleted. The lock keeps the other authors until the posts are in.
GAPS_OF_POSTS = """
WITH RECURSIVE batch AS (
    SELECT post_id, parent_id, author_id FROM plan_posts
    WHERE place BETWEEN %(first)s AND %(last)s AND post_id IS NOT NULL
), climb (post_id, parent_id, is_gap) AS (
    SELECT post_id, parent_id, (
        SELECT true FROM feed_user WHERE id = author_id AND deleted_at IS NULL FOR KEY SHARE
    ) IS NULL FROM batch
    UNION
    SELECT gap.post_id, gap.parent_id, true FROM climb, LATERAL (
        SELECT * FROM placed WHERE post_id = climb.parent_id AND written AND NOT new OFFSET 0
    ) gap
)
SELECT post_id FROM climb WHERE is_gap
"""
PLANNED_GAPS = "SELECT post_id FROM plan_places WHERE place BETWEEN %(first)s AND %(last)s"
WRITE_GAPS = """
WITH gaps AS (SELECT * FROM placed WHERE post_id = ANY(ARRAY({ids}))), named AS (
    INSERT INTO importer_gap (source_id, external_id, post_id)
    SELECT origin, origin_id, post_id FROM gaps ON CONFLICT DO NOTHING
)
INSERT INTO feed_reply (post_id, parent_id, root_id, depth, created_at, in_thread)
SELECT post_id, parent_id, root_id, depth, created_at, true FROM gaps WHERE parent_id IS NOT NULL
ORDER BY depth ON CONFLICT DO NOTHING RETURNING parent_id
"""
# A post that fills a gap gets its place from the trigger, like any other.
VACATE = """
DELETE FROM feed_reply WHERE post_id = ANY(ARRAY(
    SELECT post_id FROM plan_posts WHERE place BETWEEN %(first)s AND %(last)s AND was_gap
      AND (SELECT true FROM feed_user WHERE id = author_id AND deleted_at IS NULL FOR KEY SHARE)
))
"""
# The trigger does this only when a post is the reply.
KEEP_ANSWERED = """
UPDATE feed_reply answered SET in_thread = true
WHERE NOT in_thread AND post_id = ANY(%(parents)s::bigint[] || ARRAY({others}))
  AND (SELECT true FROM feed_reply WHERE parent_id = answered.post_id LIMIT 1)
"""
FILLED = "SELECT post_id FROM plan_posts WHERE place BETWEEN %(first)s AND %(last)s AND was_gap"


def with_gaps(write_posts: plans.Write) -> plans.Write:
    """Commit each batch of posts with the gaps above it, so that every thread is whole."""

    def write(batch: Mapping[str, Any]) -> int:
        parents = _write_gaps(GAPS_OF_POSTS, batch)
        sql.rows(VACATE, batch)
        created = plans.perform(write_posts, batch)
        sql.rows(KEEP_ANSWERED.format(others=FILLED), {**batch, "parents": parents})
        return created

    return write


def finish(planner: Planner, planned: RowCounts) -> None:
    """Write the gaps that no new post is under: those that only join two stored threads."""

    def write(batch: Mapping[str, Any]) -> int:
        parents = _write_gaps(PLANNED_GAPS, batch)
        sql.rows(KEEP_ANSWERED.format(others=PLANNED_GAPS), {**batch, "parents": parents})
        return batch["last"] - batch["first"] + 1

    planner.execute("places", planned, write, table="importer_gap")
    settle(planner)


def _write_gaps(ids: str, batch: Mapping[str, Any]) -> str:
    """Returns their parents, as an array."""
    return sql.array(pk for (pk,) in sql.rows(WRITE_GAPS.format(ids=ids), batch))


# The gaps that were filled or given a parent, and the posts above them.
UNSETTLED = """
WITH RECURSIVE unsettled (post_id) AS (
    SELECT post_id FROM importer_gap WHERE unsettled
    UNION SELECT parent_id FROM feed_reply JOIN unsettled USING (post_id)
)"""
PLAN_MOVED = f"""{UNSETTLED}, walk (post_id, root_id, depth, moved) AS (
    SELECT post_id, post_id, 0, false FROM unsettled
    WHERE NOT EXISTS (SELECT FROM feed_reply WHERE post_id = unsettled.post_id)
    UNION ALL
    SELECT below.post_id, walk.root_id, walk.depth + 1,
           (below.root_id, below.depth) <> (walk.root_id, walk.depth + 1)
    FROM walk, LATERAL (SELECT * FROM feed_reply WHERE parent_id = walk.post_id OFFSET 0) below
)
SELECT post_id, root_id, depth, NULL AS problem, NULL AS skip FROM walk WHERE moved
"""
WRITE_MOVED = """
UPDATE feed_reply SET root_id = moved.root_id, depth = moved.depth FROM plan_moved moved
WHERE place BETWEEN %(first)s AND %(last)s AND feed_reply.post_id = moved.post_id
"""
RECOUNTED = f"{UNSETTLED} SELECT id FROM feed_post JOIN unsettled ON id = post_id ORDER BY id"


def settle(planner: Planner) -> None:
    """Correct the root, depth and counts around the gaps that this import or a killed one used."""
    unsettled = Gap.objects.filter(unsettled=True)
    if planner.dry_run or not unsettled.exists():
        return
    moved = True
    # A member may reply meanwhile under a post that has not been moved yet.
    while moved:
        planned = planner.plan("moved", PLAN_MOVED, order="depth, post_id")
        planner.execute("moved", planned, WRITE_MOVED, table="feed_reply")
        planner.run("DROP TABLE plan_moved")
        moved = bool(planned.created)
    if post_ids := [pk for (pk,) in planner.run(RECOUNTED)]:
        runs.run(trigger=ReconcileRun.Trigger.COMMAND, post_ids=post_ids)
    unsettled.update(unsettled=False)


PLAN_EXPORTED = """
SELECT staged.line, coalesce(staged.problem, placed.problem) AS problem,
       coalesce(detail, reply_to) AS detail,
       CASE WHEN stored OR was_gap THEN 'already here'
            WHEN written IS NOT TRUE THEN 'no new reply is under it' END AS skip
FROM staged_gaps staged LEFT JOIN placed ON key = id
"""


def count_exported(planner: Planner) -> RowCounts:
    """What became of an export's gaps, which were written with the posts."""
    return planner.plan("gaps", PLAN_EXPORTED)
