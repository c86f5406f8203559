"""Turning a member's file into an image, within their share of the threads and the disk."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.db.models import Count, Sum
from django.db.models.functions import Now

from engagement.likes import AccountInactive
from engagement.storage import batches
from feed.images import cleaning, files
from feed.images.models import UNATTACHED, Image
from feed.models import User

KEEP_UNATTACHED = timedelta(days=1)
# Of what an account uploaded in the last 24 hours, and still has.
DAILY_IMAGES, DAILY_BYTES = 200, 200 * 2**20

logger = logging.getLogger(__name__)

_in_progress: list[int] = []
_in_progress_lock = threading.Lock()
# One at a time, since decoding 50 megapixels takes several hundred megabytes.
_encoder_lock = threading.Lock()


class TryLater(ValidationError):
    """Nothing is wrong with the file. A form shows it as any other error, with this `status`."""

    def __init__(self, message: str, *, status: int, wait_seconds: int) -> None:
        super().__init__({"file": message})
        self.status, self.wait_seconds = status, wait_seconds


def add(*, owner_id: int, file: File) -> Image:
    """Store an image for a post to come. Call it outside any transaction.

    Raises `ValidationError`, keyed by "file". It may be `TryLater`.
    """
    with prepare(owner_id=owner_id, file=file) as image:
        image.save()
    return image


@contextmanager
def prepare(*, owner_id: int, file: File, square: bool = False) -> Iterator[Image]:
    """Clean and store the file, and open the transaction in which to save its row."""
    try:
        data = cleaning.read(file)
        _check_budget(owner_id)
        with _place_in_queue(owner_id):
            with _encoder_lock:
                cleaned = cleaning.clean(data, square=square)
            image = files.write(cleaned)
        image.owner_id = owner_id
        try:
            with transaction.atomic():
                owner = User.objects.select_for_update(no_key=True).filter(pk=owner_id)
                if not owner.filter(is_active=True).exists():
                    raise AccountInactive
                files.claim([image.stem])
                yield image
        except (AccountInactive, FileNotFoundError):
            files.abandon([image.stem])
            raise
    except OSError as error:
        logger.error("An image could not be stored: %s", error)
        message = "The site cannot store images just now. Try again shortly."
        raise TryLater(message, status=503, wait_seconds=5) from error


def _check_budget(owner_id: int) -> None:
    recent = Image.objects.filter(owner_id=owner_id, created_at__gt=Now() - timedelta(days=1))
    used = recent.aggregate(images=Count("pk"), bytes=Sum("size", default=0))
    images, size = (math.ceil(n * settings.RATE_LIMIT_SCALE) for n in (DAILY_IMAGES, DAILY_BYTES))
    if used["images"] >= images or used["bytes"] >= size:
        message = (
            f"You can add {images:,} images or {size // 2**20:,} MB in 24 hours. Try again later."
        )
        raise TryLater(message, status=429, wait_seconds=3_600)


@contextmanager
def _place_in_queue(owner_id: int) -> Iterator[None]:
    """An upload that waits holds a thread. One member gets half of them, and one stays free."""
    threads = settings.WEB_THREADS
    with _in_progress_lock:
        if _in_progress.count(owner_id) >= max(threads // 2, 1):
            raise TryLater("Send your images one at a time.", status=429, wait_seconds=1)
        if len(_in_progress) >= max(threads - 1, 1):
            message = "Too many images are arriving just now. Try again."
            raise TryLater(message, status=503, wait_seconds=1)
        _in_progress.append(owner_id)
    try:
        yield
    finally:
        with _in_progress_lock:
            _in_progress.remove(owner_id)


@transaction.atomic
def expire() -> None:
    """Delete a batch of the uploads that no post took."""
    old = Image.objects.filter(UNATTACHED, created_at__lt=Now() - KEEP_UNATTACHED)
    old = old.exclude(owner=None)
    # A locked one is being attached.
    found = old.select_for_update(skip_locked=True).values_list("pk", flat=True)[: batches.ROWS]
    Image.objects.filter(pk__in=list(found)).delete()
