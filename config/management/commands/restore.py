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
from engagement.models import DailySalt
from engagement.storage import sql
from feed.images import files
from feed.models import User
from ranking.database import refuse_unsuitable


class Command(BaseCommand):
    help = "Replace the site's data with a backup, in one transaction."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a file written by `backup`")
        parser.add_argument("--replace", action="store_true", help="discard what the site holds")

    def handle(self, *, file: Path, replace: bool, **options: Any) -> None:
        with backups.database_running(create=True):
            backup, database = backups.inspect(file), backups.database_name()
            refuse_unsuitable(connection.alias)
            if not replace and holds_data():
                raise CommandError(
                    f"There is data in {database}, and a restore would discard it all. "
                    "Add --replace if you mean that."
                )
            # Running processes remember today's salt. With a second, they would count guests twice.
            salts = list(DailySalt.objects.all()) if DailySalt._meta.db_table in tables() else []
            backups.load(backup)
            call_command("migrate", interactive=False, verbosity=0)
            DailySalt.objects.bulk_create(
                salts, update_conflicts=True, unique_fields=["day"], update_fields=["salt"]
            )
            sql.rows(f"ANALYZE {', '.join(connection.introspection.django_table_names())}")
            try:
                files.disown_strays()
            except OSError as error:
                self.stderr.write(f"Images that are newer than the backup stay stored: {error}.")
        # Cached counts expire by themselves, so the restore succeeds without Redis.
        with suppress(RedisError):
            cache.delete_pattern("*", itersize=1000)  # type: ignore[attr-defined]
        self.stdout.write(f"Restored {file} into {database}.")


TABLES = """
SELECT relname FROM pg_class
WHERE relkind IN ('r', 'p') AND relnamespace = %(schema)s::regnamespace AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = oid AND deptype = 'e'
)
"""


def tables() -> list[str]:
    """The tables that a restore would drop: those in the site's schema, less any extension's."""
    return [name for (name,) in sql.rows(TABLES, {"schema": backups.site_schema()})]


def holds_data() -> bool:
    """False for a schema with no tables, or a site with no accounts."""
    found = tables()
    return User.objects.exists() if User._meta.db_table in found else bool(found)
