import logging
import os
import time
from typing import Any

import kombu
import redis
from celery import Celery, bootsteps, signals
from celery.app.amqp import AMQP

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# `up` and `migrate` run Django's checks. Here they would only load every view into memory.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

logger = logging.getLogger(__name__)

SILENCE_SECONDS = 10


class BrokerConnection(kombu.Connection):
    """Tries again every second. Celery backs off to 30 s, the whole time allowed for recovery."""

    def ensure_connection(self, *args: Any, **kwargs: Any) -> Any:
        steady = {"interval_start": 1, "interval_step": 0, "interval_max": 1}
        return super().ensure_connection(*args, **kwargs | steady)


class Messaging(AMQP):
    Connection = BrokerConnection


class ReconnectOnSilence(bootsteps.StartStopStep):
    """Reconnects when no job arrives. A worker would otherwise wait on a frozen Redis for ever."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    timer: Any = None

    def start(self, consumer: Any) -> None:
        self.hear()
        signals.task_received.connect(self.hear)
        self.timer = consumer.timer.call_repeatedly(1, self.check)

    def stop(self, consumer: Any) -> None:
        if self.timer:
            self.timer.cancel()

    def hear(self, **kwargs: Any) -> None:
        self.heard_at = time.monotonic()

    def check(self) -> None:
        if time.monotonic() - self.heard_at > SILENCE_SECONDS:
            logger.warning("No job has come for %s s. Is beat running?", SILENCE_SECONDS)
            raise redis.ConnectionError


@signals.setup_logging.connect
def keep_djangos_logging(**kwargs: Any) -> None:
    """With a receiver connected, Celery leaves logging as the settings made it."""


app = Celery("tallyfeed", amqp=Messaging)
app.config_from_object("django.conf:settings", namespace="CELERY")
app.steps["consumer"].add(ReconnectOnSilence)
app.autodiscover_tasks()
