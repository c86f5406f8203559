"""Which uploads a post shows."""

from collections.abc import Sequence
from typing import TypedDict

from django.core.exceptions import ValidationError
from django.db.models import Q

from feed.images.models import MAX_ALT, MAX_PER_POST, UNATTACHED, Image


class Attachment(TypedDict):
    id: int
    alt: str


def replace(*, post_id: int, owner_id: int, wanted: Sequence[Attachment]) -> bool:
    """Give the post these of its author's uploads, and delete its others. True if any changed.

    Call it in the transaction that writes the post. Raises `ValidationError`, keyed by "images".
    """
    ids = [each["id"] for each in wanted]
    usable = Image.objects.filter(
        Q(post_id=post_id) | UNATTACHED & Q(pk__in=ids), owner_id=owner_id
    )
    found = usable.select_for_update().order_by("pk").in_bulk()
    if len(ids) > MAX_PER_POST:
        raise ValidationError({"images": f"A post can have at most {MAX_PER_POST} images."})
    if len(found.keys() & ids) < len(ids):
        raise ValidationError({"images": "An image is not yours, has expired or is in use."})
    if any(len(each["alt"]) > MAX_ALT for each in wanted):
        raise ValidationError({"images": f"Describe an image in at most {MAX_ALT:,} characters."})
    changed = Image.objects.filter(post_id=post_id).exclude(pk__in=ids).delete()[0]
    for position, each in enumerate(wanted):
        fields = {"post_id": post_id, "position": position, "alt": " ".join(each["alt"].split())}
        changed += Image.objects.filter(pk=each["id"]).exclude(**fields).update(**fields)
    return bool(changed)
