from typing import Any

from django.core.management.base import BaseCommand

from config.celery import app


class Command(BaseCommand):
    help = "Run Celery beat, the scheduler, alone."
    requires_system_checks = ()

    def handle(self, **options: Any) -> None:
        app.start(["--quiet", "beat"])
