"""A profile's totals, at the same cost for any account."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from engagement import visibility
from engagement.storage import batches, sql


class Totals(NamedTuple):
    """Exact, but for `likes`, which follows the stored totals of its posts within seconds."""

    posts: int  # Visible, and no replies.
    likes: int  # Of its visible posts and replies.
    followers: int  # Active accounts.
    following: int


READ = """
SELECT id, sums.* FROM unnest((SELECT %(users)s::bigint[])) account (id), LATERAL (
    SELECT coalesce(sum(posts), 0)::bigint, coalesce(sum(likes), 0)::bigint,
           coalesce(sum(followers), 0)::bigint, coalesce(sum(following), 0)::bigint
    FROM (
        SELECT user_id, posts, likes, followers, following FROM feed_accounttotal
        UNION ALL
        SELECT user_id, posts, likes, followers, following FROM feed_accountchange
    ) parts WHERE user_id = account.id
) sums
"""


def read(user_ids: Sequence[int]) -> dict[int, Totals]:
    rows = sql.prepared(READ, {"users": sql.array(user_ids)})
    return {user_id: Totals(*figures) for user_id, *figures in rows}


TAKE = "DELETE FROM {0} WHERE id = ANY(ARRAY(SELECT id FROM {0} ORDER BY id LIMIT %(rows)s))"
CREDIT = f"""
WITH taken AS ({TAKE.format("feed_stalecredit")} RETURNING post_id), old AS (
    DELETE FROM feed_credit WHERE post_id = ANY(ARRAY(TABLE taken)) RETURNING *
), new AS (
    SELECT id, author_id, (SELECT likes FROM engagement_total WHERE post_id = id) AS likes
    FROM feed_post post WHERE id = ANY(ARRAY(TABLE taken)) AND {visibility.READABLE}
), changes AS (
    INSERT INTO feed_accountchange (user_id, likes)
    SELECT author_id, sum(likes) FROM (
        SELECT author_id, likes FROM new UNION ALL SELECT author_id, -likes FROM old
    ) parts GROUP BY 1 HAVING sum(likes) <> 0
), stored AS (
    -- Reading `old` first makes its rows go before these arrive.
    INSERT INTO feed_credit (post_id, author_id, likes)
    SELECT * FROM new WHERE likes <> 0 AND (SELECT count(*) FROM old) >= 0
)
SELECT count(*) FROM taken
"""
FOLD = f"""
WITH taken AS ({TAKE.format("feed_accountchange")} RETURNING *), stored AS (
    INSERT INTO feed_accounttotal AS t (user_id, posts, likes, followers, following)
    SELECT user_id, sum(posts), sum(likes), sum(followers), sum(following) FROM taken GROUP BY 1
    ON CONFLICT (user_id) DO UPDATE SET
        posts = t.posts + excluded.posts,
        likes = t.likes + excluded.likes,
        followers = t.followers + excluded.followers,
        following = t.following + excluded.following
)
SELECT count(*) FROM taken
"""


def refresh(seconds: float = 2) -> None:
    """Credit authors with their posts' likes and fold the changes, for about this long."""
    deadline, more = time.monotonic() + seconds, True
    while more and time.monotonic() < deadline:
        with batches.by_index():
            if not sql.lock("account totals", wait=False):
                return
            taken = [sql.rows(step, {"rows": batches.ROWS})[0][0] for step in (CREDIT, FOLD)]
        more = batches.ROWS in taken
