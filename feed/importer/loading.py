"""An import from start to end.

Every file is read and checked before anything is written. Rows then go in by batches that each
commit, and are recognised by what the site holds, so running an import again finishes it.
"""

import contextlib
import functools
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection
from django.utils import timezone

from engagement import counts
from engagement.storage import sql
from feed.importer import (
    accounts,
    dates,
    folders,
    formulas,
    identities,
    layout,
    output,
    pairs,
    posts,
    staging,
    views,
)
from feed.importer.errors import Refusal
from feed.importer.plans import Planner, Progress, RowCounts

LOCK = "hashtextextended('import', 0)"

DEPENDENT_LOADERS: dict[str, Callable[[Planner], RowCounts]] = {
    "likes": pairs.load_likes,
    "views": views.load,
    "follows": pairs.load_follows,
    "unlikes": functools.partial(pairs.load_retractions, kind="like"),
    "unfollows": functools.partial(pairs.load_retractions, kind="follow"),
}


@dataclass
class Report:
    source: str
    dry_run: bool
    files: dict[str, RowCounts] = field(default_factory=dict)
    carried_views: int = 0  # How many posts' totals were set or replaced.
    renamed: int = 0
    without_email: int = 0  # How many new accounts had an unusable address.
    details: Path | None = None  # Lists each rejected row and altered account.
    notes: list[str] = field(default_factory=list)


def run(
    path: Path,
    *,
    source: str | None = None,
    dry_run: bool = False,
    date_order: dates.Order | None = None,
    encoding: str = "utf-8-sig",
    progress: Progress = lambda label, done, total: None,
) -> Report:
    """Import a folder, or raise `Refusal`. In the report, each row is counted exactly once."""
    with _import_lock():
        folder = folders.inspect(path, source)
        report = Report(folder.source, dry_run)
        report.notes += [
            f"{name} was not read: an import has no file of that name." for name in folder.others
        ]
        if source not in (None, folder.source) and folder.manifest:
            report.notes.append("An export names its own sources, so --source was not used.")
        stager = staging.Stager(folder, order=date_order, encoding=encoding)
        _stage(folder, stager, report, progress)

        if folder.from_this_site:
            report.notes.append("This site wrote the export: each row is here or was removed here.")
            for stem in folder.files:
                [(rows,)] = sql.rows(f"SELECT count(*) FROM staged_{stem}")
                report.files[stem] = RowCounts(0, +Counter({"from this site": rows}), Counter())
            return report

        planner = Planner(source=folder.source, dry_run=dry_run, progress=progress)
        with contextlib.closing(planner):
            _load(folder, planner, report)
        if not dry_run:
            counts.refresh()
        _write_details(folder, report)
        for stem, written in folder.manifest.rows.items() if folder.manifest else ():
            read = report.files[stem].read if stem in report.files else 0
            if read != written:
                report.notes.append(f"{stem} has {read} rows, but was exported with {written}.")
        return report


@contextlib.contextmanager
def _import_lock() -> Iterator[None]:
    """Allow one import at a time, so that only members and moderators can outdate a plan."""
    if settings.PGBOUNCER:
        raise Refusal(
            "An import keeps temporary tables between transactions, which PgBouncer does not. For "
            "this command, point DATABASE_URL at Postgres itself and unset TALLYFEED_PGBOUNCER."
        )
    if sql.rows(f"SELECT pg_try_advisory_lock({LOCK})") != [(True,)]:
        raise Refusal("Another import is running on this site. Try again when it has ended.")
    try:
        yield
    finally:
        try:
            sql.rows(f"DISCARD TEMP; SELECT pg_advisory_unlock({LOCK})")
        except DatabaseError:
            connection.close()


def _stage(
    folder: folders.Folder, stager: staging.Stager, report: Report, progress: Progress
) -> None:
    for stem in layout.ALL_FILES:
        if stem not in folder.files:
            stager.create_table(stem)
        elif ignored := stager.stage(stem, progress):
            names = ", ".join(map(repr, ignored))
            report.notes.append(f"{folder.files[stem].name}: ignored the columns {names}.")


def _load(folder: folders.Folder, planner: Planner, report: Report) -> None:
    outcomes = {}
    if "deleted" in folder.files:
        outcomes["deleted"] = identities.load_deleted(planner)
    outcomes["users"] = accounts.load(planner)
    identities.map_ids(planner, "user")
    outcomes["posts"] = posts.load(planner)
    identities.map_ids(planner, "post")
    report.carried_views = posts.carry_views(planner)
    for stem, load in DEPENDENT_LOADERS.items():
        if stem in folder.files:
            outcomes[stem] = load(planner)
    report.files = {stem: outcomes[stem] for stem in folder.files}


REJECTED = """
SELECT {order} AS rank, '{file}' AS file, line, 'rejected' AS outcome, problem AS reason,
       detail AS value
FROM plan_{stem} WHERE problem IS NOT NULL
"""
RENAMED = """
SELECT 0, '{file}', line, 'renamed',
       'the username is ' || CASE WHEN username = valid_name THEN 'taken' ELSE 'not allowed' END
           || ', so the account is ' || name,
       username
FROM plan_users WHERE coalesce(problem, skip) IS NULL AND name <> username AND line > 0
"""
WITHOUT_EMAIL = """
SELECT 0, '{file}', line, 'changed', 'email is not an email address, so the account has none',
       bad_email
FROM plan_users WHERE coalesce(problem, skip) IS NULL AND bad_email IS NOT NULL
"""
DETAILS = f"""
SELECT file, line, outcome, reason, {formulas.escape("value")} AS value
FROM ({{rows}}) details ORDER BY rank, line, outcome
"""


def _write_details(folder: folders.Folder, report: Report) -> None:
    # A file's name is one of the few that `folders` accepts, so it is safe in a statement.
    parts = [
        REJECTED.format(order=order, file=path.name, stem=stem)
        for order, (stem, path) in enumerate(folder.files.items())
    ]
    if "users" in folder.files:
        parts.append(RENAMED.format(file=folder.files["users"].name))
        [(report.renamed,)] = sql.rows(f"SELECT count(*) FROM ({parts[-1]}) renamed")
        parts.append(WITHOUT_EMAIL.format(file=folder.files["users"].name))
        [(report.without_email,)] = sql.rows(f"SELECT count(*) FROM ({parts[-1]}) changed")
    rejected = any(outcome.rejected for outcome in report.files.values())
    if rejected or report.renamed or report.without_email:
        reports = settings.DATA_DIR / "imports"
        reports.mkdir(mode=0o700, parents=True, exist_ok=True)
        own = tempfile.mkdtemp(prefix=f"{timezone.now():%Y%m%d-%H%M%S}-", dir=reports)
        report.details = Path(own, "rows.csv")
        query = DETAILS.format(rows=" UNION ALL ".join(parts))
        output.write_csv(report.details, query, quoted=["reason", "value"])
