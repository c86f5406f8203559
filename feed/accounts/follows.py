"""Following and unfollowing. Each says whether it changed anything, and is safe to repeat."""

from django.core.exceptions import ValidationError

from engagement.storage import pagination, sql
from feed.models import Follow, User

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


def page(*, follower_id: int, cursor: str | None, limit: int) -> tuple[list[User], str | None]:
    """The active accounts that one follows, the newest account first, and the next cursor."""
    before = pagination.before_id(cursor)
    follows = Follow.objects.filter(follower_id=follower_id, followed_id__lt=before)
    ids = follows.order_by("-followed_id").values_list("followed_id", flat=True)
    order = pagination.page([(pk, pk) for pk in ids[: limit + 1]], limit)
    people = User.objects.filter(pk__in=order.ids, is_active=True).only("username", "display_name")
    return list(people.order_by("-pk")), order.next_cursor
