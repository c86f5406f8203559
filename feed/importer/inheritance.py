"""Keeping the replies under a post that is not public at its source out of sight too.

A reply takes the strictest status of the posts above it. Deletion is not passed on: it leaves a
gap, as it does here. An export says of each reply whether it was in sight, so it is left alone.
"""

from feed.importer import identities
from feed.importer.models import Status
from feed.importer.plans import Planner
from feed.importer.statuses import NEVER_SHOWN

# The topic of a restriction that a post has from one above it.
INHERITED = "thread"
AUTHOR = "author"  # The same, from its author.
WITHHELD = "('private', 'unpublished', 'unknown')"

RECORDED = """(
    SELECT * FROM importer_restriction
    WHERE (source_id, kind, declared_by) = (%(source)s, '{kind}', %(source)s)
)"""
RECORDED_POSTS, RECORDED_USERS = RECORDED.format(kind="post"), RECORDED.format(kind="user")
ANY_STATUS = f"""
SELECT 1 FROM staged_posts WHERE status IS NOT NULL
UNION ALL SELECT 1 FROM statuses_users
UNION ALL SELECT 1 FROM {RECORDED_POSTS} posts
UNION ALL SELECT 1 FROM {RECORDED_USERS} users LIMIT 1
"""
# Deleting a private post does not publish its replies.
REMEMBER_PRIVATE = f"""
UPDATE staged_posts staged SET topics = staged.topics || '{NEVER_SHOWN}'::text
FROM {RECORDED_POSTS} earlier
WHERE earlier.external_id = id AND staged.status = 'deleted' AND (
    '{NEVER_SHOWN}' = ANY(earlier.topics)
    OR earlier.status IN {WITHHELD} AND earlier.topics <> '{{{INHERITED}}}'
)
"""
PRIVATE_USERS = f"""
SELECT origin_id AS key, status FROM statuses_users WHERE status IN {WITHHELD}
UNION ALL
SELECT external_id, status FROM {RECORDED_USERS} earlier
WHERE status IN {WITHHELD} AND NOT EXISTS (SELECT FROM statuses_users WHERE origin_id = external_id)
"""
# Their posts are not stored, so only a record can tell a later reply's import of them.
REMEMBER_AUTHORS = f"""
UPDATE staged_posts staged
SET status = coalesce(nullif(staged.status, 'hidden'), private_users.status),
    topics = topics || CASE staged.status WHEN 'deleted' THEN '{NEVER_SHOWN}' ELSE '{AUTHOR}' END,
    evidence = coalesce(evidence, 'by its author')
FROM private_users WHERE key = author AND NOT EXISTS (
    SELECT FROM feed_post here WHERE (source_id, here.external_id) = (%(source)s, staged.id)
)
"""
EDGES = f"""
SELECT * FROM (
    SELECT coalesce(id, rejected_id) AS key, reply_to FROM staged_posts WHERE reply_to <> ''
    UNION
    SELECT reply.external_id, parent.external_id FROM feed_reply
    JOIN {identities.PLACES} reply USING (post_id)
    JOIN {identities.PLACES} parent ON parent.post_id = parent_id
    WHERE (reply.source_id, parent.source_id) = (%(source)s, %(source)s)
) edges WHERE %(needed)s
"""
# Each reply that is under a restricted post, or was before, in which case its status is NULL.
INHERIT = f"""
WITH RECURSIVE restricted (key, status) AS (
    SELECT id, status FROM staged_posts WHERE status <> 'deleted' OR '{NEVER_SHOWN}' = ANY(topics)
    UNION ALL
    -- What an earlier import recorded, and these files cannot take back.
    SELECT earlier.external_id, earlier.status FROM {RECORDED_POSTS} earlier
    LEFT JOIN staged_posts staged ON staged.id = earlier.external_id
    LEFT JOIN edges ON edges.key = earlier.external_id
    WHERE (earlier.status <> 'deleted' OR earlier.topics && '{{{NEVER_SHOWN}, {INHERITED}}}')
      AND NOT earlier.topics <@ (
          CASE WHEN staged.id IS NOT NULL THEN %(topics)s::varchar[] ELSE '{{}}' END
          || CASE WHEN edges.key IS NOT NULL THEN '{{{INHERITED}}}'::varchar[] END
      )
      AND (earlier.status <> 'deleted' OR key IS NULL OR '{NEVER_SHOWN}' = ANY(earlier.topics))
    UNION ALL
    SELECT post.external_id, status FROM private_users
    JOIN feed_user author ON (author.source_id, author.external_id) = (%(source)s, key)
    JOIN feed_post post ON (post.author_id, post.source_id) = (author.id, %(source)s)
), beneath (key, status) AS (
    SELECT edges.key, replace(status, 'deleted', 'private')
    FROM restricted JOIN edges ON reply_to = restricted.key
    UNION
    SELECT below.key, status
    FROM beneath, LATERAL (SELECT key FROM edges WHERE reply_to = beneath.key OFFSET 0) below
)
SELECT DISTINCT ON (key) key, status FROM (
    SELECT * FROM beneath
    UNION ALL
    SELECT key, NULL FROM edges JOIN {RECORDED_POSTS} earlier ON external_id = key
    WHERE '{INHERITED}' = ANY(topics)
) every WHERE %(needed)s ORDER BY key, array_position(%(strictness)s::text[], status)
"""


def find(planner: Planner, *, topics: list[str], exported: bool) -> None:
    """Make `inherited`, from `statuses_users`. `topics` are those that the posts file speaks of."""
    needed = not exported and bool(planner.run(ANY_STATUS))
    planner.materialize("private_users", PRIVATE_USERS)
    if needed:
        planner.run(REMEMBER_PRIVATE)
        planner.run(REMEMBER_AUTHORS)
    planner.materialize("edges", EDGES, needed=needed)
    planner.run("CREATE INDEX ON edges (reply_to)")
    planner.materialize(
        "inherited", INHERIT, needed=needed, topics=topics, strictness=Status.values
    )
