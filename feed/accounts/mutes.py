"""Muting and blocking. Each says whether it changed anything, and is safe to repeat.

What they keep out of sight and stop is decided in `engagement.visibility`.
"""

from django.core.exceptions import ValidationError
from django.db import transaction

from feed.accounts import follows
from feed.models import Mute

# Each of the reader's lists reads them all.
MAX_MUTES = 2_000


@transaction.atomic
def add(*, user_id: int, target_id: int, kind: str) -> bool:
    """A block also ends the follows between the two accounts."""
    if user_id == target_id:
        raise ValidationError(f"You cannot {kind} yourself.")
    follows.lock_pair(user_id, target_id)
    _, added = Mute.objects.get_or_create(user_id=user_id, target_id=target_id, kind=kind)
    if added and Mute.objects.filter(user_id=user_id).count() > MAX_MUTES:
        raise ValidationError(f"You can mute and block at most {MAX_MUTES:,} accounts.")
    if kind == Mute.Kind.BLOCK:
        follows.remove(follower_id=target_id, followed_id=user_id)
        follows.remove(follower_id=user_id, followed_id=target_id)
    return added


def remove(*, user_id: int, target_id: int, kind: str) -> bool:
    return Mute.objects.filter(pk=(user_id, target_id, kind)).delete()[0] > 0
