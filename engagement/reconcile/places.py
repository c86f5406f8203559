"""Finding and repairing replies whose place in their thread, in `feed_reply`, is wrong."""

from collections.abc import Sequence

from engagement import counts
from engagement.storage import batches, sql

# A place should be listed if its post is visible or answered. One that is listed needlessly is only
# stepped over. Its likes lag for as long as the ledger has rows for the post.
WRONG = """
SELECT id, place.post_id IS NULL FROM feed_post post
LEFT JOIN LATERAL (SELECT * FROM feed_reply WHERE post_id = post.id OFFSET 0) place ON true
WHERE id {posts} AND post.parent_id IS NOT NULL AND (
    place.post_id IS NULL
    OR NOT in_thread
        AND (visible OR (SELECT true FROM feed_reply WHERE parent_id = post.id LIMIT 1))
    OR likes <> coalesce((SELECT likes FROM engagement_total WHERE post_id = post.id), 0)
        AND (SELECT true FROM engagement_ledger WHERE post_id = post.id LIMIT 1) IS NULL
)
ORDER BY id
"""
# Does what the triggers would have done, since the posts above may have been recounted already.
PLACE = """
WITH placed AS (
    INSERT INTO feed_reply (post_id, parent_id, root_id, depth, created_at, in_thread)
    SELECT id, post.parent_id, coalesce(parent.root_id, post.parent_id),
           coalesce(parent.depth, 0) + 1, post.created_at, true
    FROM feed_post post LEFT JOIN feed_reply parent ON parent.post_id = post.parent_id
    WHERE id = %(post)s::bigint ON CONFLICT DO NOTHING RETURNING post_id, parent_id
)
SELECT engagement_append_replies(ARRAY[parent_id], '{1}') FROM placed
WHERE (SELECT visible FROM feed_post WHERE id = post_id)
"""
# A fold copies a reply's likes to its place, so an empty ledger row repairs those.
RELIST = """
WITH listed AS (
    UPDATE feed_reply SET in_thread = true WHERE post_id = ANY(ARRAY(
        SELECT post_id FROM feed_reply WHERE post_id = ANY(%(posts)s::bigint[]) AND NOT in_thread
        FOR NO KEY UPDATE SKIP LOCKED
    ))
)
INSERT INTO engagement_ledger (post_id) SELECT unnest(%(posts)s::bigint[])
"""


def check(posts: Sequence[int], *, dry_run: bool) -> list[int]:
    """The replies among these posts whose place is wrong. Unless the run is dry, repairs them."""
    condition, parameters = sql.among(posts)
    with batches.by_index():
        wrong = dict(sql.rows(WRONG.format(posts=condition), parameters))
    if wrong and not dry_run:
        with batches.by_index():
            for post_id in filter(wrong.get, wrong):
                sql.prepared(PLACE, {"post": post_id})
            sql.rows(RELIST, {"posts": sql.array(wrong)})
        counts.refresh()
    return list(wrong)
