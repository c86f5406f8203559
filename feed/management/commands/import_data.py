import codecs
import json
from pathlib import Path
from typing import Any, get_args

from django.core.management.base import BaseCommand, CommandError, CommandParser

from feed.importer import cells, dates, loading, terminal
from feed.importer.errors import Refusal
from feed.importer.reports import Report


def encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


class Command(BaseCommand):
    help = "Load a community from CSV or JSON Lines files, a Stack Exchange dump or WordPress."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "folder", type=Path, metavar="PATH", help="a folder, or the file of a WordPress export"
        )
        parser.add_argument(
            "--source", metavar="NAME", help="whose ids these are (default: the name of PATH)"
        )
        parser.add_argument("--dry-run", action="store_true", help="report, and change nothing")
        parser.add_argument("--json", action="store_true", help="print the report as JSON")
        parser.add_argument("--dates", choices=get_args(dates.Order), help="how to read 03/04/2024")
        parser.add_argument(
            "--encoding", type=encoding, default="utf-8", help="of the files (default: utf-8)"
        )
        parser.add_argument(
            "--public",
            action="append",
            default=[],
            metavar="COLUMN[=VALUE]",
            help="a status that means public, or a whole column that restricts nothing",
        )

    def handle(self, **options: Any) -> None:
        try:
            with terminal.progress_bar() as progress:
                report = loading.run(
                    options["folder"],
                    source=options["source"],
                    dry_run=options["dry_run"],
                    date_order=options["dates"],
                    encoding=options["encoding"],
                    public=options["public"],
                    progress=progress,
                )
        except Refusal as refusal:
            raise CommandError(refusal) from None
        except KeyboardInterrupt:
            message = "Interrupted. Run the same command again to load the rest."
            raise CommandError(message, returncode=130) from None
        if options["json"]:
            self.print_json(report)
        else:
            self.print_table(report)
        # With --json, standard output is nothing but the files' counts.
        for note in self.notes(report):
            (self.stderr if options["json"] else self.stdout).write(note)

    def print_json(self, report: Report) -> None:
        counted = {
            stem: {
                "read": outcome.read,
                "created": outcome.created,
                "skipped": outcome.skipped.total(),
                "rejected": outcome.rejected.total(),
            }
            for stem, outcome in report.files.items()
        }
        self.stdout.write(json.dumps(counted))

    def print_table(self, report: Report) -> None:
        self.stdout.write(f"Source: {report.source}")
        self.stdout.write(f"{'':12}{'Read':>12}{'Created':>12}{'Skipped':>12}{'Rejected':>12}")
        for stem, outcome in report.files.items():
            created, skipped, rejected = outcome
            numbers = (outcome.read, created, skipped.total(), rejected.total())
            self.stdout.write(f"{stem:12}" + "".join(f"{number:12,}" for number in numbers))
        for stem, (_, skipped, rejected) in report.files.items():
            for verb, reasons in (("skipped", skipped), ("rejected", rejected)):
                for reason, rows in sorted(reasons.items()):
                    self.stdout.write(f"{stem}: {rows:,} {verb}: {reason}")

    def notes(self, report: Report) -> list[str]:
        notes = list(report.notes)
        for (stem, outcome), rows in sorted(report.statuses.items()):
            notes.append(f"By their status at the source, {stem} {outcome}: {rows:,}")
        for (stem, outcome, reason), rows in sorted(report.changes.items()):
            verb = "with a warning" if outcome == cells.WARNING else outcome
            notes.append(f"{stem}: {rows:,} {verb}: {reason}")
        if report.carried_likes:
            notes.append(f"Posts with a new total of carried likes: {report.carried_likes:,}")
        if report.carried_views:
            notes.append(f"Posts with a new total of carried views: {report.carried_views:,}")
        if report.renamed:
            notes.append(f"Accounts under another username: {report.renamed:,}")
        if report.filled_in:
            notes.append(f"Stand-in accounts that got their profiles: {report.filled_in:,}")
        if report.orphaned:
            notes.append(f"Replies under a gap, as their parent is missing: {report.orphaned:,}")
        if report.details:
            notes.append(f"Rows that were rejected, changed or not public: {report.details}")
        if report.dry_run:
            notes.append("This was a dry run: nothing was changed.")
        return notes
