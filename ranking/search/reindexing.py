"""Indexes the words and phrases of stored posts again, in small steps, from the latest back."""

from django.db import transaction

from engagement.storage import batches, sql
from ranking.models import Reindex

BATCH_POSTS = 500
BATCH_BYTES = 200_000

BATCH = f"""
SELECT id FROM (
    SELECT id, sum(size) OVER (ORDER BY id DESC) - size AS before FROM (
        SELECT id, octet_length(title) + octet_length(body) size FROM feed_post
        WHERE id <= %(up_to)s ORDER BY id DESC LIMIT %(posts)s
    ) latest
) sized WHERE before < {BATCH_BYTES}
"""
# FOR SHARE makes an edit or a deletion wait for the batch, so that no stale text is written.
INDEX = """
SELECT ranking_index(ARRAY(
    SELECT id FROM feed_post WHERE id = ANY(%(posts)s::bigint[]) ORDER BY id FOR SHARE
))
"""
UNINDEXED = """
INSERT INTO ranking_reindex (up_to)
SELECT max(id) FROM feed_post post
WHERE NOT EXISTS (SELECT FROM ranking_wording WHERE post_id = post.id)
   OR NOT EXISTS (SELECT FROM ranking_posttext WHERE post_id = post.id)
HAVING max(id) IS NOT NULL AND NOT EXISTS (SELECT FROM ranking_reindex WHERE up_to >= max(post.id))
"""


def start_if_lacking() -> None:
    """Start from the latest post that was loaded with triggers off, if any. It reads all posts."""
    sql.rows(UNINDEXED)


def work(seconds: float) -> None:
    """Index for about this long, or until no post is left."""
    batches.repeat(index_batch, seconds)


@transaction.atomic
def index_batch() -> bool:
    """False if there was nothing to do. Workers take turns."""
    progress = Reindex.objects.select_for_update().first()
    if progress is None:
        return False
    parameters = {"up_to": progress.up_to, "posts": BATCH_POSTS}
    post_ids = [post_id for (post_id,) in sql.rows(BATCH, parameters)]
    if post_ids:
        sql.rows(INDEX, {"posts": sql.array(post_ids)})
        progress.up_to = min(post_ids) - 1
        progress.save()
    else:
        progress.delete()
    return True
