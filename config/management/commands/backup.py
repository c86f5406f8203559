from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from config.ops import backups


class Command(BaseCommand):
    help = "Write the database and the images to one file. The site may be running or stopped."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a new file, or a folder for a dated one")

    def handle(self, *, path: Path, **options: Any) -> None:
        if path.is_dir():
            path /= f"tallyfeed-{timezone.now():%Y-%m-%d-%H%M%S}.dump"
        if path.exists():
            raise CommandError(f"{path} already exists. Choose another name, or give a folder.")
        try:
            with backups.database_running(create=False):
                missing = backups.save(path)
                database = backups.database_name()
        except OSError as error:
            raise CommandError(f"Cannot write {path}: {error.strerror}.") from None
        self.stdout.write(f"Wrote {path} ({filesizeformat(path.stat().st_size)}) from {database}.")
        if missing:
            raise CommandError(
                f"It lacks {missing:,} of the images' files, which the site's storage does not"
                " have. Check TALLYFEED_DATA_DIR and TALLYFEED_BUCKET_URL."
            )
