import json
from typing import Any

from django.apps import apps
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.template.defaultfilters import pluralize
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from engagement.models import ReconcileRun
from engagement.reconcile import runs

REPORTED = {
    "post_id": "Post",
    "place": "Wrong in",
    "found_likes": "Likes found",
    "true_likes": "True likes",
    "found_views": "Views found",
    "true_views": "True views",
    "found_replies": "Replies found",
    "true_replies": "True replies",
}
WRONG_HOUR = (
    "Post {post_id}, hour of {hour}, needed {likes:+,} likes, {views:+,} views"
    " and {signed_in_views:+,} signed-in views."
)
# Laying out a table costs a millisecond a row, which a backfill of a large site would feel.
MOST_ROWS_IN_A_TABLE = 1000


class Command(BaseCommand):
    help = "Recount likes, views and replies from their rows, and repair the totals and Redis."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--post", type=int, nargs="+", action="extend", metavar="ID", help="only these posts"
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="repair nothing, and exit with 1 on drift"
        )
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def handle(self, **options: Any) -> None:
        posts = apps.get_model("feed.Post").objects.all()
        post_ids = options["post"] and sorted(set(options["post"]))
        if post_ids:
            posts = posts.filter(pk__in=post_ids)
            if missing := set(post_ids) - set(posts.values_list("pk", flat=True)):
                names = ", ".join(map(str, sorted(missing)))
                raise CommandError(f"There is no post with the id {names}.", returncode=2)

        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
            task = bar.add_task("Recounting", total=None if bar.disable else posts.count())
            result = runs.run(
                trigger=ReconcileRun.Trigger.COMMAND,
                post_ids=post_ids,
                dry_run=options["dry_run"],
                progress=lambda checked: bar.advance(task, checked),
            )

        if options["json"]:
            self.print_json(result)
        else:
            self.print_report(result)
        if options["dry_run"] and result.repairs:
            raise SystemExit(1)

    def print_json(self, result: runs.RunResult) -> None:
        report = {
            "checked": result.run.checked,
            "drifted": result.run.drifted,
            "dry_run": result.run.dry_run,
            "redis_checked": result.redis_checked,
            "posts": [
                {name: getattr(row, name) for name in [*REPORTED, "hours"]}
                for row in result.repairs
            ],
        }
        self.stdout.write(json.dumps(report))

    def print_report(self, result: runs.RunResult) -> None:
        run, repairs, redis_checked = result
        headings = list(REPORTED.values())
        rows = [[str(getattr(repair, name)) for name in REPORTED] for repair in repairs]
        if len(rows) > MOST_ROWS_IN_A_TABLE:
            self.stdout.write("\n".join("\t".join(row) for row in [headings, *rows]))
        elif rows:
            table = Table(box=box.SIMPLE_HEAD)
            for heading in headings:
                table.add_column(heading, justify="left" if heading == "Wrong in" else "right")
            for row in rows:
                table.add_row(*row)
            # Wide enough that no heading wraps and no number is cut short.
            console = Console(width=200)
            with console.capture() as captured:
                console.print(table)
            self.stdout.write(captured.get())
            for repair in repairs:
                for hour in repair.hours:
                    self.stdout.write(WRONG_HOUR.format(post_id=repair.post_id, **hour))

        verdict = "no drift"
        if repairs:
            verdict = f"{run.drifted:,} drifted, " + ("not repaired" if run.dry_run else "repaired")
        self.stdout.write(f"Checked {run.checked:,} post{pluralize(run.checked)}: {verdict}.")
        if not redis_checked:
            self.stderr.write("Redis did not answer, so its copy of the counts was not checked.")
