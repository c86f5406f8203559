"""A source's readers. Each is an account with no password, and a name that no member can have."""

from collections.abc import Collection

from django.db import transaction

from feed import deletion
from feed.models import User
from feed.sources import ids


def find(source: str, external_ids: Collection[str]) -> dict[str, int]:
    """The account of each of these readers that exists, suspended or not."""
    return ids.find("feed_user", source, external_ids)


CREATE = f"""
INSERT INTO feed_user (
    username, password, is_superuser, source_id, external_id, unlisted, signed_up
)
SELECT '~' || gen_random_uuid(), '!', false, %(source)s, external_id, true, %(guests)s
FROM {ids.WANTED} ORDER BY external_id COLLATE "C"
ON CONFLICT (external_id, source_id) WHERE external_id IS NOT NULL DO NOTHING
RETURNING external_id, id
"""


def ensure(source: str, external_ids: Collection[str], *, guests: bool = False) -> dict[str, int]:
    """`find` them, and make the missing ones. A guest is `signed_up`: nobody vouches for them."""
    return ids.ensure("feed_user", source, external_ids, CREATE, {"guests": guests})


def forget(*, source: str, external_id: str) -> None:
    """Delete a reader's id and likes, and their link to their views. The id is free at once."""
    if not (user_ids := list(find(source, [external_id]).values())):
        return
    with transaction.atomic():
        deletion.close_accounts(user_ids)
        User.objects.filter(pk__in=user_ids).update(external_id=None)
    deletion.clear_out(user_ids)
