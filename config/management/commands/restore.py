from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.cache import cache
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.db import connection
from redis import RedisError

from config.ops import backups
from feed.models import User


class Command(BaseCommand):
    help = "Make the database what a backup holds, whole or not at all."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a file written by `backup`")
        parser.add_argument("--replace", action="store_true", help="discard what the site holds")

    def handle(self, *, file: Path, replace: bool, **options: Any) -> None:
        with backups.database_running(create=True):
            backups.check(file)
            if not replace and holds_data():
                raise CommandError(
                    "This database holds data, and a restore would discard it all. "
                    "Add --replace if you mean that."
                )
            backups.load(file)
            call_command("migrate", interactive=False, verbosity=0)
            with connection.cursor() as cursor:
                cursor.execute("ANALYZE")
        # Cached counts expire by themselves, so a Redis that is away is no failure.
        with suppress(RedisError):
            cache.delete_pattern("*", itersize=1000)  # type: ignore[attr-defined]
        self.stdout.write(f"Restored {file}.")


def holds_data() -> bool:
    """False for a database with no tables, or a site with no accounts."""
    tables = connection.introspection.table_names()
    return User.objects.exists() if User._meta.db_table in tables else bool(tables)
