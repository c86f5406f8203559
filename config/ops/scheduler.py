"""django-celery-beat's scheduler, made to start promptly, keep edits and survive clock changes."""

import logging
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from celery.beat import SchedulingError
from django.conf import settings
from django_celery_beat.models import PeriodicTask
from django_celery_beat.schedulers import DatabaseScheduler, ModelEntry
from django_redis import get_redis_connection
from redis import RedisError

logger = logging.getLogger(__name__)

QUEUE = settings.CELERY_BROKER_TRANSPORT_OPTIONS["global_keyprefix"] + "celery"
QUEUE_LIMIT = 200
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
CLOCK_STEP_SECONDS = 1


class Entry(ModelEntry):
    def __init__(self, model: PeriodicTask, app: Any = None) -> None:
        super().__init__(model, app)
        # A worker would judge the expiry by its own clock, and drop every job if that is ahead.
        self.options.pop("expires", None)
        # The clock was set back. Waiting for that time to come again would stop the job.
        if model.last_run_at > self._default_now():
            self.last_run_at = LONG_AGO


class Scheduler(DatabaseScheduler):
    Entry = Entry

    _has_ticked = False
    _clock_offset = 0.0

    def setup_schedule(self) -> None:
        """Add the jobs that have no row yet. The others keep what was set in the admin."""
        stored = set(PeriodicTask.objects.values_list("name", flat=True))
        defaults = self.app.conf.beat_schedule
        self.update_from_dict({name: job for name, job in defaults.items() if name not in stored})

    def schedule_changed(self) -> bool:
        """Also true when the clock has stepped, which makes every planned time wrong."""
        offset, self._clock_offset = self._clock_offset, time.time() - time.monotonic()
        last_edit = self._last_timestamp
        super().schedule_changed()
        # The library only notices an edit that is dated later than the one before.
        edited = self._last_timestamp != last_edit
        return edited or abs(self._clock_offset - offset) > CLOCK_STEP_SECONDS

    def tick(self, *args: Any, **kwargs: Any) -> float:
        # A new or restarted site should not wait out a whole interval for trending or a repair.
        if not self._has_ticked:
            self._has_ticked = True
            for entry in list(self.schedule.values()):
                self.apply_entry(entry, producer=self.producer)
        return super().tick(*args, **kwargs)

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        # Celery's own prints the whole stack for each job that meets an outage.
        try:
            self.apply_async(entry, producer=producer, advance=False)
        except SchedulingError:
            logger.exception("Could not send %s.", entry.name)

    def sync(self) -> None:
        super().sync()
        # With no worker, jobs would fill Redis, then hold up the first worker to return.
        with suppress(RedisError):
            get_redis_connection().ltrim(QUEUE, 0, QUEUE_LIMIT - 1)
