"""What a write does around the triggers in migrations/replies.sql, which count replies."""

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


# A reply locks its parent and its root FOR SHARE, and Postgres lets such locks overtake a waiting
# UPDATE. So a flood of replies would keep a moderator out for as long as it lasted. Advisory locks
# are granted in turn, so both sides first queue for one on each post's id, in order.
QUEUE = """
SELECT pg_advisory_xact_lock_shared(id) FROM (
    SELECT %(post)s::bigint UNION SELECT root_id FROM feed_reply WHERE post_id = %(post)s::bigint
    ORDER BY 1
) post (id)
"""
PAUSE = "SELECT pg_advisory_xact_lock(id) FROM unnest(%(posts)s::bigint[]) id"
# The server's table of locks is small, so a bulk change pauses only its newest posts.
MOST_PAUSED = 50


def queue(parent_id: int) -> None:
    """Let a reply wait behind any change that has paused its parent or its root."""
    sql.prepared(QUEUE, {"post": parent_id})


def pause(post_ids: Sequence[int]) -> None:
    """Make new replies to these posts wait for this transaction. Call it before locking posts."""
    sql.rows(PAUSE, {"posts": sql.array(sorted(post_ids)[-MOST_PAUSED:])})
