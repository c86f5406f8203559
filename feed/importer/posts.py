"""Importing posts, and the totals of likes and views that they carry."""

from feed.importer import identities, threads
from feed.importer.plans import Planner, RowCounts

CONTENT = "author, title, body, created_at, views, reply_to, format"
CHECKED = f"""
SELECT line, staged.id, origin, origin_id, repeated, author.id AS author_id, title, body,
       created_at, edited_at, views, coalesce(may_trend, true) AS may_trend, rejected_id, reply_to,
       tags, url, likes, like_count, unclaimed IS TRUE AS unclaimed,
       format, CASE WHEN coalesce(locked, locked_at IS NOT NULL) THEN coalesce(locked_at, now())
               END AS locked_at,
       restricted_at AS hidden_at, staged.withheld IS NOT NULL OR author.withheld AS withheld,
       CASE WHEN problem IS NOT NULL THEN problem
            WHEN contradicts THEN 'an earlier, different row has this id'
            WHEN staged.withheld IS NOT NULL THEN NULL
            WHEN author.key IS NULL AND staged.gone IS NULL THEN 'author is not among the users'
            WHEN title = '' AND body = '' AND staged.gone IS NULL
             AND origin NOT IN (SELECT name FROM staged_sources)
             AND staged.id NOT IN (SELECT post FROM plan_textless WHERE problem IS NULL)
                THEN 'it has neither a title nor a body'
       END AS problem,
       coalesce(detail, CASE WHEN contradicts THEN staged.id WHEN author.key IS NULL
                        THEN staged.author END) AS detail,
       CASE WHEN repeated THEN 'repeated in the file'
            WHEN staged.gone THEN 'deleted here'
            WHEN NOT staged.gone THEN 'already here'
            WHEN author.withheld THEN 'its author is not public at the source'
            WHEN staged.withheld IS NOT NULL THEN staged.withheld
            WHEN author.gone THEN 'its author was deleted here' END AS skip
FROM {identities.identified("post", content=CONTENT)} staged
LEFT JOIN known_users author ON author.key = staged.author
"""
PLAN = f"""
SELECT checked.line, id, checked.origin, checked.origin_id, repeated, author_id, title, body,
       format, checked.created_at, edited_at, views, may_trend, hidden_at, locked_at, withheld,
       skip, reply_to, post_id, parent_id, depth, was_gap, orphaned,
       tags, url, likes, like_count, unclaimed,
       coalesce(checked.problem, placed.problem) AS problem,
       CASE WHEN placed.problem IS NULL THEN detail ELSE reply_to END AS detail
FROM ({CHECKED}) checked LEFT JOIN placed ON placed.line = checked.line AND new
"""

# The lock makes a suspension or deletion of the author either come first, or see these posts.
WRITE = f"""
WITH batch AS MATERIALIZED (
    SELECT *, (
        SELECT suspended_at IS NOT NULL FROM feed_user
        WHERE id = author_id AND deleted_at IS NULL FOR KEY SHARE
    ) AS suspended, {identities.IS_UNLISTED} AS unlisted
    FROM plan_posts WHERE place BETWEEN %(first)s AND %(last)s
)
INSERT INTO feed_post (
    source_id, external_id, author_id, title, body, created_at, edited_at, hidden_at, may_trend,
    author_suspended, id, parent_id, format, locked_at, has_images, given_tags, url, unlisted,
    unclaimed
)
SELECT origin, origin_id, author_id, title, body, created_at, edited_at, hidden_at, may_trend,
       suspended, coalesce(post_id, nextval('feed_post_id_seq')), parent_id, format, locked_at,
       title = '' AND body = '' AND NOT unlisted, string_to_array(tags, ','), url, unlisted,
       unclaimed AND unlisted
FROM batch WHERE suspended IS NOT NULL ORDER BY place
"""


def load(planner: Planner, *, exported: bool) -> RowCounts:
    gaps = threads.place(planner, CHECKED, exported=exported)
    planned = planner.plan("posts", PLAN, order="depth, created_at, line")
    identities.add_sources(planner, "posts")
    write = threads.with_gaps(WRITE)
    outcome = planner.execute("posts", planned, write, table="feed_post")
    threads.finish(planner, gaps)
    return outcome


STAGE_CARRIED = """
SELECT line, known.id AS post_id, views, likes, like_count
FROM plan_posts JOIN known_posts known ON key = plan_posts.id
WHERE coalesce(views, likes, like_count) IS NOT NULL AND problem IS NULL AND NOT repeated
  AND NOT gone
"""
# A `like_count` takes in the likes that imports have brought as rows, or are about to.
DEDUCT_ROWS = """
UPDATE staged_carried SET likes = greatest(0, like_count - coalesce(named, 0))
FROM (SELECT post_id FROM staged_carried WHERE likes IS NULL AND like_count IS NOT NULL) counted
LEFT JOIN (
    SELECT post_id, count(*) AS named FROM (
        SELECT known_users.id, known_posts.id FROM staged_likes
        JOIN known_users ON known_users.key = "user" JOIN known_posts ON known_posts.key = post
        WHERE known_users.id IS NOT NULL
        UNION
        SELECT user_id, post_id FROM engagement_like JOIN staged_carried USING (post_id) WHERE quiet
    ) pairs (user_id, post_id) GROUP BY 1
) likers USING (post_id)
WHERE staged_carried.post_id = counted.post_id
"""
PLAN_CARRIED = """
SELECT line, post_id, staged.{kind}, NULL AS problem, NULL AS skip
FROM staged_carried staged LEFT JOIN engagement_carried{kind} here USING (post_id)
WHERE staged.{kind} <> coalesce(here.{kind}, 0)
"""
WRITE_CARRIED = """
INSERT INTO engagement_carried{kind} (post_id, {kind})
SELECT post_id, {kind} FROM plan_carried_{kind}
WHERE place BETWEEN %(first)s AND %(last)s
  AND (SELECT true FROM feed_post WHERE id = post_id FOR KEY SHARE)
ON CONFLICT (post_id) DO UPDATE SET {kind} = excluded.{kind}
"""


def carry_totals(planner: Planner) -> tuple[int, int]:
    """Replace the carried likes and views of new and old posts. Says how many of each changed."""
    planner.materialize("staged_carried", STAGE_CARRIED)
    if planner.run("SELECT 1 FROM staged_carried WHERE like_count IS NOT NULL LIMIT 1"):
        planner.run(DEDUCT_ROWS)

    def carry(kind: str) -> int:
        query, write = PLAN_CARRIED.format(kind=kind), WRITE_CARRIED.format(kind=kind)
        table = f"engagement_carried{kind}"
        return planner.load(f"carried_{kind}", query, write, table=table, order="post_id").created

    return carry("likes"), carry("views")
