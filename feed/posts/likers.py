"""Who likes a post. Callers check `posts.check_stats_access` first."""

from datetime import datetime
from typing import TypedDict

from engagement.storage import pagination, sql
from feed.images import addresses


class Liker(TypedDict):
    username: str
    display_name: str
    avatar_url: str | None
    liked_at: datetime | None


# Only the index by post can give this order. With `post_id = ...`, a post that holds most likes is
# planned as a walk back through everyone's.
PAGE = """
SELECT id, username, display_name, avatar, created_at FROM (
    SELECT * FROM engagement_like
    WHERE post_id = ANY(ARRAY[%(post)s::bigint]) AND id < %(before)s::bigint
    ORDER BY post_id DESC, id DESC LIMIT {rows}
) page, LATERAL (
    SELECT username, display_name, avatar FROM feed_user WHERE id = user_id LIMIT 1
) liker
ORDER BY id DESC
"""


def page(
    *, post_id: int, cursor: str | None = None, limit: int = pagination.PAGE_SIZE
) -> tuple[list[Liker], str | None]:
    """The latest likers first, and the next page's cursor. All pages add up to the like count."""
    parameters = {"post": post_id, "before": pagination.before_id(cursor)}
    rows = sql.prepared(PAGE.format(rows=limit + 1), parameters)
    likers = [
        Liker(
            username=username,
            display_name=display_name,
            avatar_url=addresses.thumbnail(avatar) if avatar else None,
            liked_at=liked_at,
        )
        for _, username, display_name, avatar, liked_at in rows[:limit]
    ]
    return likers, pagination.next_cursor([row[:1] for row in rows], limit)
