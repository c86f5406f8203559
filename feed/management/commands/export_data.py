from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from feed.importer import exporting, terminal
from feed.importer.errors import Refusal


class Command(BaseCommand):
    help = "Write the site, as of one moment, as CSV files that import_data reads."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")

    def handle(self, **options: Any) -> None:
        try:
            with terminal.progress_bar() as progress:
                manifest = exporting.run(options["folder"], progress=progress)
        except Refusal as refusal:
            raise CommandError(refusal) from None
        except KeyboardInterrupt:
            raise CommandError("Interrupted. No files were kept.", returncode=130) from None
        for stem, rows in manifest.rows.items():
            self.stdout.write(f"{stem:12}{rows:12,}")
        if manifest.lost_images:
            self.stderr.write(f"Images whose files this site has lost: {manifest.lost_images:,}")
        self.stdout.write(f"Exported to {options['folder']}. It holds emails and hidden posts.")
