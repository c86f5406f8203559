"""Who likes a post. Callers check `posts.check_insight` first."""

from datetime import datetime
from typing import TypedDict

from engagement import paging
from engagement.models import Like


class Liker(TypedDict):
    username: str
    display_name: str
    liked_at: datetime | None


def page(
    *, post_id: int, cursor: str | None = None, limit: int = paging.PAGE_SIZE
) -> tuple[list[Liker], str | None]:
    """The latest likers first, and the next page's cursor. All pages add up to the like count."""
    # With `post_id = ...`, a post that holds most likes is planned as a walk back through them all.
    rows = list(
        Like.objects.filter(post__id__range=(post_id, post_id), id__lt=paging.before_id(cursor))
        .order_by("-post_id", "-id")
        .values_list("id", "user__username", "user__display_name", "created_at")[: limit + 1]
    )
    likers = [
        Liker(username=username, display_name=display_name, liked_at=liked_at)
        for _, username, display_name, liked_at in rows[:limit]
    ]
    return likers, paging.next_cursor([row[:1] for row in rows], limit)
