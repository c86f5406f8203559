from datetime import timedelta

from django.core.management import call_command
from django.utils import timezone

from engagement.storage.jobs import periodic
from feed import deletion
from feed.accounts import totals
from feed.importer import expiry
from feed.models import IdempotencyKey
from feed.posts import unrendered

KEEP_IDEMPOTENCY_KEYS = timedelta(hours=24)
RENDER_SECONDS = 2


@periodic
def purge() -> None:
    deletion.purge()


@periodic
def render() -> None:
    unrendered.render(seconds=RENDER_SECONDS)


@periodic
def total() -> None:
    totals.refresh()


@periodic
def tidy() -> None:
    call_command("clearsessions")
    IdempotencyKey.objects.filter(created_at__lt=timezone.now() - KEEP_IDEMPOTENCY_KEYS).delete()
    expiry.lift()
