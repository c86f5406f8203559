"""An account's picture. Deleting its image, in any way, also clears `User.avatar`."""

from django.core.files import File
from django.db import transaction

from feed.images import uploads
from feed.images.models import Image
from feed.models import User


def replace(*, user_id: int, file: File) -> Image:
    """Make the middle square of the file the account's avatar. Raises what `uploads.add` does."""
    with uploads.prepare(owner_id=user_id, file=file, square=True) as image:
        install(image)
    return image


@transaction.atomic
def install(image: Image) -> None:
    """Save an image whose files are claimed, as its owner's avatar."""
    assert image.owner_id
    remove(user_id=image.owner_id)
    image.is_avatar = True
    image.save()
    User.objects.filter(pk=image.owner_id).update(avatar=image.key)


@transaction.atomic
def remove(*, user_id: int) -> bool:
    """False if the account had none."""
    # Two replacements take turns here, so the later one sees the earlier one's image.
    account = User.objects.select_for_update(no_key=True).filter(pk=user_id)
    keys = list(account.values_list("avatar", flat=True))
    return Image.objects.filter(key__in=keys).delete()[0] > 0
