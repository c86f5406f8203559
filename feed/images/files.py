"""An image's two files, in Django's default storage, whose failures are all `OSError`.

Every file has an `Image` or an `Orphan` at every moment. So a crash leaves nothing that the sweep
does not find, and no image without its files.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models.functions import Now

from engagement.storage import batches, sql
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
        disown([stem], after=GRACE)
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
    disown(stems, after=timedelta(0))


DISOWN = """
INSERT INTO images_orphan (stem, due_at)
SELECT given.stem, statement_timestamp() + %(after)s FROM unnest(%(stems)s::text[]) given (stem)
WHERE NOT EXISTS (SELECT FROM images_image image WHERE image.stem = given.stem)
ON CONFLICT (stem) DO UPDATE SET due_at = excluded.due_at
"""


def disown(stems: Collection[str], *, after: timedelta) -> None:
    """Have the files swept after this long, apart from those that an image owns."""
    sql.rows(DISOWN, {"stems": list(set(stems)), "after": after})


def disown_strays() -> None:
    """Abandon every stored file that has no row, as a restore leaves them. It lists them all."""
    with suppress(FileNotFoundError):
        for folder in default_storage.listdir("")[0]:
            if re.fullmatch("[0-9a-f]{2}", folder):
                found = default_storage.listdir(folder)[1]
                abandon([file[:32] for file in found if f"{folder}/{file}" in names(file[:32])])


def sweep(seconds: float = 4) -> None:
    """Delete orphans that are due until none is left, or for about this long."""
    batches.repeat(_sweep_batch, seconds)


@transaction.atomic
def _sweep_batch() -> bool:
    if not sql.lock(LOCK, wait=False):
        return False
    due = Orphan.objects.filter(due_at__lte=Now()).order_by("due_at")
    stems = [orphan.stem for orphan in due.select_for_update(skip_locked=True)[:SWEEP_AT_ONCE]]
    # `disown` cannot see a row that commits while it runs.
    owned = Image.objects.filter(stem__in=stems).values_list("stem", flat=True)
    for stem in set(stems).difference(owned):
        for path in names(stem):
            default_storage.delete(path)
    return bool(stems and Orphan.objects.filter(stem__in=stems).delete())
