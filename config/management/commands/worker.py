import warnings
from typing import Any

from celery.exceptions import SecurityWarning
from django.core.management.base import BaseCommand

from config.celery import app


class Command(BaseCommand):
    help = "Run a Celery worker alone."
    requires_system_checks = ()

    def handle(self, **options: Any) -> None:
        # Celery's alarm at running as root advises an option that this command does not have.
        warnings.filterwarnings("ignore", "You're running the worker with super", SecurityWarning)
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        app.start(["--quiet", "worker", *alone])
