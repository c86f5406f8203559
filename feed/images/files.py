"""An image's two files, in Django's default storage, whose failures are all `OSError`.

Every file has an `Image` or an `Orphan` at every moment. So a crash leaves nothing that the sweep
does not find, and no image without its files.
"""

import time
from collections.abc import Collection
from datetime import timedelta

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models.functions import Now

from engagement.storage import sql
from feed.images.cleaning import Cleaned
from feed.images.models import Image, Orphan, new_key

# How long files wait for their row. A large import needs hours.
GRACE = timedelta(days=1)
# Whoever holds it, as a backup does, can count on no file being deleted.
LOCK = "image files"
SWEEP_AT_ONCE = 20


def name(stem: str, *, thumbnail: bool = False) -> str:
    return f"{stem[:2]}/{stem}{'-small' if thumbnail else ''}.webp"


def names(stem: str) -> list[str]:
    return [name(stem), name(stem, thumbnail=True)]


def read(stem: str, *, thumbnail: bool = False) -> bytes:
    with default_storage.open(name(stem, thumbnail=thumbnail)) as file:
        return file.read()


def write(cleaned: Cleaned) -> Image:
    """Store the files, outside any transaction. Returns an unsaved row, with no owner yet.

    The transaction that saves the row must `claim` them.
    """
    stem = new_key()
    with transaction.atomic(durable=True):
        Orphan.objects.create(stem=stem, due_at=Now() + GRACE)
    try:
        for path, content in zip(names(stem), (cleaned.full, cleaned.thumbnail), strict=True):
            default_storage.save(path, ContentFile(content))
    except OSError:
        abandon([stem])
        raise
    size = len(cleaned.full) + len(cleaned.thumbnail)
    return Image(stem=stem, width=cleaned.width, height=cleaned.height, size=size)


def claim(stems: Collection[str]) -> None:
    """Keep written files from the sweep. Raises `FileNotFoundError` if it may have been at them."""
    if Orphan.objects.filter(stem__in=stems, due_at__gt=Now()).delete()[0] < len(stems):
        raise FileNotFoundError("An image's files waited too long, and were swept away.")


def abandon(stems: Collection[str]) -> None:
    """Let the next sweep have those of these written files that were not claimed."""
    Orphan.objects.filter(stem__in=stems).update(due_at=Now())


def sweep(seconds: float = 4) -> None:
    """Delete orphans that are due until none is left, or for about this long."""
    deadline = time.monotonic() + seconds
    while _sweep_batch() and time.monotonic() < deadline:
        pass


@transaction.atomic
def _sweep_batch() -> bool:
    if not sql.lock(LOCK, wait=False):
        return False
    due = Orphan.objects.filter(due_at__lte=Now()).order_by("due_at")
    stems = [orphan.stem for orphan in due.select_for_update(skip_locked=True)[:SWEEP_AT_ONCE]]
    for stem in stems:
        for path in names(stem):
            default_storage.delete(path)
    return bool(stems and Orphan.objects.filter(stem__in=stems).delete())
