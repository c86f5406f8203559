"""The scheduled reconcile: two rounds, each taken up where the last run left it.

One round is over recently active posts and the other over all of them, so every post is reached
in turn, however large the site.
"""

import time
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from engagement.models import HourlyTotal, ReconcileRun
from engagement.reconcile import runs
from engagement.reconcile.runs import Batch, RunResult
from engagement.storage import sql

ACTIVE_WITHIN = timedelta(hours=2)
# Active posts are the large ones, so fewer of them go in a batch.
ACTIVE_BATCH = 100
# A run that has not finished after this long died with its worker.
GIVE_UP_AFTER = timedelta(minutes=2)


def take_turn() -> RunResult | None:
    """Reconcile for one period's share of time, unless earlier runs have spent it."""
    run = _claim()
    if run is None:
        return None
    # A round stops after the batch that crosses its time, so each is given less than half.
    seconds = settings.RECONCILE_SECONDS * settings.RECONCILE_SHARE * 0.4
    return runs.check(run, _rounds(run, seconds))


@transaction.atomic
def _claim() -> ReconcileRun | None:
    sql.lock("patrol")
    scheduled = ReconcileRun.objects.filter(trigger=ReconcileRun.Trigger.BEAT)
    # A run from before the clock was set back would hold up all others until its time came again.
    last = scheduled.filter(started_at__lte=timezone.now()).order_by("-started_at").first()
    if last is None:
        return scheduled.create(trigger=ReconcileRun.Trigger.BEAT)
    # One viral post can overrun the share. Resting in proportion keeps it on average.
    rest = GIVE_UP_AFTER
    if last.finished_at:
        rest = (last.finished_at - last.started_at) / settings.RECONCILE_SHARE
    if timezone.now() < last.started_at + rest:
        return None
    return scheduled.create(
        trigger=ReconcileRun.Trigger.BEAT,
        active_cursor=last.active_cursor,
        rolling_cursor=last.rolling_cursor,
    )


def _rounds(run: ReconcileRun, seconds: float) -> Iterator[Batch]:
    active = list(
        HourlyTotal.objects.filter(
            hour__gte=timezone.now() - ACTIVE_WITHIN, post_id__gt=run.active_cursor
        )
        .order_by("post_id")
        .values_list("post_id", flat=True)
        .distinct()
    )
    run.active_cursor = 0
    for batch in _for_about(seconds, runs.chosen(active, ACTIVE_BATCH)):
        yield batch
        run.active_cursor = 0 if batch.post_ids[-1] == active[-1] else batch.post_ids[-1]
    for batch in _for_about(seconds, runs.every_post(after=run.rolling_cursor)):
        yield batch
        run.rolling_cursor = 0 if batch.post_ids[-1] == sql.MAX_ID else batch.post_ids[-1]


def _for_about(seconds: float, batches: Iterator[Batch]) -> Iterator[Batch]:
    """At least one batch, so that a round always moves on."""
    deadline = time.monotonic() + seconds
    for batch in batches:
        yield batch
        if time.monotonic() >= deadline:
            return
