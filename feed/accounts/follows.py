"""Following and unfollowing. Each says whether it changed anything, and is safe to repeat."""

from django.core.exceptions import ValidationError

from engagement.storage import sql
from feed.models import Follow

ADD = """
INSERT INTO feed_follow (follower_id, followed_id) VALUES (%(follower)s, %(followed)s)
ON CONFLICT DO NOTHING RETURNING true
"""


def add(*, follower_id: int, followed_id: int) -> bool:
    if follower_id == followed_id:
        raise ValidationError("You cannot follow yourself.")
    return bool(sql.prepared(ADD, {"follower": follower_id, "followed": followed_id}))


def remove(*, follower_id: int, followed_id: int) -> bool:
    return Follow.objects.filter(pk=(follower_id, followed_id)).delete()[0] > 0


FIND = (
    "SELECT true FROM feed_follow WHERE (follower_id, followed_id) = (%(follower)s, %(followed)s)"
)


def exists(*, follower_id: int, followed_id: int) -> bool:
    return bool(sql.prepared(FIND, {"follower": follower_id, "followed": followed_id}))
