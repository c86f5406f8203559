"""Following and unfollowing. Each says whether it changed anything, and is safe to repeat."""

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from engagement import visibility
from engagement.storage import sql
from feed import signals
from feed.models import Follow

IS_BLOCKED = f"SELECT {visibility.blocks('%(followed)s::bigint', '%(follower)s::bigint')}"
ADD = """
INSERT INTO feed_follow (follower_id, followed_id) VALUES (%(follower)s, %(followed)s)
ON CONFLICT DO NOTHING RETURNING true
"""


@transaction.atomic
def add(*, follower_id: int, followed_id: int) -> bool:
    if follower_id == followed_id:
        raise ValidationError("You cannot follow yourself.")
    pair = {"follower": follower_id, "followed": followed_id}
    lock_pair(follower_id, followed_id)
    if sql.prepared(IS_BLOCKED, pair) == [(True,)]:
        raise PermissionDenied("You cannot follow this account.")
    if added := bool(sql.prepared(ADD, pair)):
        signals.followed.send(Follow, follower_id=follower_id, followed_id=followed_id)
    return added


def remove(*, follower_id: int, followed_id: int) -> bool:
    return Follow.objects.filter(pk=(follower_id, followed_id)).delete()[0] > 0


def lock_pair(*user_ids: int) -> None:
    """Make a follow and a block between two accounts take turns."""
    sql.lock(f"accounts {sorted(user_ids)}")
