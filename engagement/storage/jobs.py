"""Scheduled jobs. Their pending work is state in Postgres, so a lost run loses nothing."""

import functools
import threading
from collections.abc import Callable
from typing import Any

from celery import shared_task
from django.conf import settings
from django.db.models.functions import Now
from django_celery_beat.models import IntervalSchedule

from engagement.models import Heartbeat
from engagement.storage import sql

# A restart of the worker fits in this.
GRACE_SECONDS = 15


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


# Anyone may ask for /healthz at any rate, so its statements are prepared. A heartbeat that commits
# as this one starts can be a moment ahead of it.
AGES = """
SELECT name, statement_timestamp() - finished_at FROM engagement_heartbeat
WHERE finished_at < statement_timestamp() + interval '1 second'
"""


def ages() -> dict[str, float | None]:
    """Seconds since each scheduled job last finished, or None if that is not known.

    A heartbeat in the future is from before the clock was set back, and proves nothing.
    """
    found = dict(sql.prepared(AGES))
    return {
        job: round(abs(found[job].total_seconds()), 1) if job in found else None
        for job in settings.JOB_SECONDS
    }


def interval(job: str) -> float:
    """Seconds between a job's runs, as set in the admin. For a disabled job, its default."""
    rows = IntervalSchedule.objects.filter(periodictask__task=job, periodictask__enabled=True)
    return min((row.schedule.seconds for row in rows), default=settings.JOB_SECONDS[job])


def is_stale(job: str, age: float | None) -> bool:
    """Whether the job has missed more than one run."""
    return age is None or (age > GRACE_SECONDS and age > 2 * interval(job) + GRACE_SECONDS)
