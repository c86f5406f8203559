"""django-celery-beat's scheduler, with a prompt start and a bounded queue."""

import logging
from contextlib import suppress
from typing import Any

from celery.beat import SchedulingError
from django.conf import settings
from django_celery_beat.schedulers import DatabaseScheduler
from django_redis import get_redis_connection
from redis import RedisError

logger = logging.getLogger(__name__)

QUEUE = settings.CELERY_BROKER_TRANSPORT_OPTIONS["global_keyprefix"] + "celery"
QUEUE_LIMIT = 200


class Scheduler(DatabaseScheduler):
    _has_ticked = False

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
        # With no worker, expired jobs would fill Redis, then hold up the first worker to return.
        with suppress(RedisError):
            get_redis_connection().ltrim(QUEUE, 0, QUEUE_LIMIT - 1)
