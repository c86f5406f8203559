"""Showing a change in replies at once. The triggers in migrations/replies.sql count it."""

from collections.abc import Sequence

from django.db import transaction

from engagement import counts
from engagement.storage import sql

# Enough for the deepest reply. What a bulk change touches beyond it is left to the refresh.
MOST_POSTS = 1_000

ABOVE = f"""
WITH RECURSIVE above (id) AS (
    SELECT parent_id FROM feed_reply WHERE post_id = ANY(%(posts)s::bigint[])
    UNION
    SELECT (SELECT parent_id FROM feed_reply WHERE post_id = id) FROM above
)
SELECT id FROM above WHERE id IS NOT NULL LIMIT {MOST_POSTS}
"""


def publish_on_commit(post_ids: Sequence[int]) -> None:
    """Once these posts' change has committed, show it in the reply counts above them.

    A failure is only logged: the write stands, and the next refresh publishes it.
    """

    def publish() -> None:
        counts.publish([pk for (pk,) in sql.rows(ABOVE, {"posts": sql.array(post_ids)})])

    transaction.on_commit(publish, robust=True)
