"""The posts that stay on top of the front page."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction

from engagement import visibility
from engagement.storage import sql
from feed.site import current
from feed.site.models import Pin

MAX_PINS = 3

LISTED = f"SELECT id FROM feed_post post WHERE id = ANY(%(ids)s::bigint[]) AND {visibility.LISTED}"


def listed(*, reader_id: int | None) -> list[int]:
    """The pinned posts that this reader may see, the latest pin first. No pins, no query."""
    if not (pinned := current.pinned_ids()):
        return []
    rows = sql.prepared(LISTED, {"ids": sql.array(pinned), "reader": reader_id or 0})
    return [post_id for post_id in pinned if (post_id,) in rows][:MAX_PINS]


@transaction.atomic
def add(*, post_ids: Sequence[int]) -> None:
    """Raises `ValidationError` if that makes too many. A pin on a hidden post does not count."""
    sql.lock("pins")
    Pin.objects.bulk_create([Pin(post_id=pk) for pk in post_ids], ignore_conflicts=True)
    if Pin.objects.filter(post__visible=True).count() > MAX_PINS:
        raise ValidationError(f"At most {MAX_PINS} posts can be pinned. Unpin one first.")
    current.announce()


def remove(*, post_ids: Sequence[int]) -> None:
    Pin.objects.filter(post_id__in=post_ids).delete()
    current.announce()
