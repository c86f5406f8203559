import os
from typing import Any

import kombu
from celery import Celery, signals
from celery.app.amqp import AMQP

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# `up` and `migrate` run Django's checks. Here they would only load every view into memory.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")


class BrokerConnection(kombu.Connection):
    """Tries again every second. Celery backs off to 30 s, the whole time allowed for recovery."""

    def ensure_connection(self, *args: Any, **kwargs: Any) -> Any:
        steady = {"interval_start": 1, "interval_step": 0, "interval_max": 1}
        return super().ensure_connection(*args, **kwargs | steady)


class Messaging(AMQP):
    Connection = BrokerConnection


@signals.setup_logging.connect
def keep_djangos_logging(**kwargs: Any) -> None:
    """With a receiver connected, Celery leaves logging as the settings made it."""


app = Celery("tallyfeed", amqp=Messaging)
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
