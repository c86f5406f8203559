"""Scheduled jobs. Their pending work is state in Postgres, so a lost run loses nothing."""

import functools
import threading
from collections.abc import Callable
from typing import Any

from celery import shared_task
from django.conf import settings
from django.db.models import F
from django.db.models.functions import Now

from engagement.models import Heartbeat


def periodic(job: Callable[[], None]) -> Any:
    """Make a Celery task that leaves a heartbeat, and never overlaps itself in one worker.

    Other workers may run it at the same time: a job that minds takes `sql.lock`.
    """
    name = f"{job.__module__}.{job.__name__}"
    running = threading.Lock()

    @functools.wraps(job)
    def run() -> None:
        if not running.acquire(blocking=False):
            return
        try:
            job()
            Heartbeat.objects.bulk_create(
                [Heartbeat(name=name, finished_at=Now())],
                update_conflicts=True,
                unique_fields=["name"],
                update_fields=["finished_at"],
            )
        finally:
            running.release()

    return shared_task(name=name)(run)


def ages() -> dict[str, float | None]:
    """Seconds since each scheduled job last finished, or None if it never has."""
    found = dict(Heartbeat.objects.values_list("name", Now() - F("finished_at")))
    return {
        job: round(found[job].total_seconds(), 1) if job in found else None
        for job in settings.JOB_SECONDS
    }


def is_stale(job: str, age: float | None) -> bool:
    """One missed turn, or a restart of the worker, is not yet news."""
    return age is None or age > 2 * settings.JOB_SECONDS[job] + 15
