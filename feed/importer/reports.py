"""What an import tells the operator: counts, and a file that lists the rows behind them."""

import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from engagement.storage import sql
from feed.importer import formulas, layout, output
from feed.importer.folders import Folder
from feed.importer.plans import RowCounts


@dataclass
class Report:
    source: str
    dry_run: bool
    files: dict[str, RowCounts] = field(default_factory=dict)
    carried_views: int = 0  # How many posts' totals were set or replaced.
    carried_likes: int = 0
    renamed: int = 0
    filled_in: int = 0  # How many stand-ins got their profiles.
    # Cells by their file, "changed" or "warning", and the reason.
    changes: Counter[tuple[str, ...]] = field(default_factory=Counter)
    orphaned: int = 0  # How many new replies name a parent that no file has had.
    # Posts and accounts by what their status at the source led to: ("posts", "restored").
    statuses: Counter[tuple[str, str]] = field(default_factory=Counter)
    details: Path | None = None  # Lists each row that was rejected, altered or is not public.
    notes: list[str] = field(default_factory=list)


REJECTED = """
SELECT {order} AS rank, '{file}' AS file, line, 'rejected' AS outcome, problem AS reason,
       detail AS value
FROM plan_{stem} WHERE problem IS NOT NULL
"""
RENAMED = """
SELECT 0, '{file}', line, 'renamed',
       'the username is ' || CASE username WHEN valid_name THEN 'taken' WHEN '' THEN 'empty'
                                          ELSE 'not allowed' END
           || ', so the account is ' || name,
       username
FROM plan_users WHERE coalesce(problem, skip) IS NULL AND name <> username AND line > 0
"""
# A total is read even of a post that is here.
CHANGED = """
SELECT {order}, '{file}', line, outcome, reason, value
FROM staged_changes JOIN plan_{stem} USING (line)
WHERE stem = '{stem}' AND problem IS NULL
  AND (skip IS NULL OR skip = 'already here' AND reason ~ '^(views|likes|like_count) ')
"""
ORPHANED = """
SELECT {order}, '{file}', line, 'under a gap', 'reply_to is not among the posts', reply_to
FROM plan_posts WHERE coalesce(problem, skip) IS NULL AND orphaned
"""
STATUSES = """
SELECT {order}, '{file}', line,
       CASE action WHEN 'create' THEN 'created {restricted}' WHEN 'withhold' THEN 'not stored'
                   WHEN 'restrict' THEN '{restricted}' WHEN 'lift' THEN 'restored'
                   WHEN 'keep public' THEN 'left public' ELSE 'left {restricted}' END AS outcome,
       CASE status WHEN 'unknown' THEN 'of unknown status' WHEN 'hidden' THEN '{restricted}'
                   ELSE coalesce(status, 'public') END || ' at the source'
           || CASE WHEN action = 'keep public' AND is_staff THEN ', but staff here'
                   WHEN action = 'keep public' THEN ', but restored by a moderator here'
                   WHEN action = 'keep restricted' AND status IS NULL
                       THEN ', but {restricted} by a moderator here'
                   WHEN looks_public AND status IS NOT NULL
                       THEN ', by a column that this file lacks' ELSE '' END,
       concat('id ', origin_id, CASE WHEN status IS NOT NULL THEN ', ' || evidence END)
FROM statuses_{stem}
LEFT JOIN (SELECT line, place FROM plan_{stem} WHERE coalesce(problem, skip) IS NULL) created
    USING (line)
WHERE action <> 'create' OR action = 'create' AND created.place IS NOT NULL
"""
DETAILS = f"""
SELECT {{place}}, outcome, reason, {formulas.escape("value")} AS value
FROM ({{rows}}) details {{join}} ORDER BY rank, details.line, outcome, value
"""
IN_FILES = {"place": "file, line", "join": ""}
IN_DUMP = {
    "place": f"{formulas.escape('origin.file')} AS file, origin.line",
    "join": "LEFT JOIN staged_origins origin ON number = details.line",
}


def add_details(folder: Folder, report: Report) -> None:
    """Count what the plans hold besides each file's totals, and write `rows.csv` if it has rows."""
    parts = []
    for order, (stem, path) in enumerate(folder.files.items()):
        # A file's name is one of the few that `folders` accepts, so it is safe in a statement.
        names = {"order": order, "file": "" if folder.dump else path.name, "stem": stem}
        parts.append(REJECTED.format(**names))
        if stem in layout.FILES:
            parts.append(CHANGED.format(**names))
            counted = f"SELECT outcome, reason, count(*) FROM ({parts[-1]}) listed GROUP BY 1, 2"
            report.changes.update({(stem, *kind): rows for *kind, rows in sql.rows(counted)})
        if stem == "users":
            parts.append(RENAMED.format(**names))
            report.renamed = _count(parts[-1])
        if stem == "posts":
            parts.append(ORPHANED.format(**names))
            report.orphaned = _count(parts[-1])
        if restricted := {"users": "suspended", "posts": "hidden"}.get(stem):
            parts.append(STATUSES.format(restricted=restricted, **names))
            counted = f"SELECT outcome, count(*) FROM ({parts[-1]}) listed GROUP BY 1"
            report.statuses.update({(stem, outcome): rows for outcome, rows in sql.rows(counted)})
    rejected = any(counts.rejected for counts in report.files.values())
    if rejected or report.renamed or report.changes or report.orphaned or report.statuses:
        reports = settings.DATA_DIR / "imports"
        reports.mkdir(mode=0o700, parents=True, exist_ok=True)
        own = tempfile.mkdtemp(prefix=f"{timezone.now():%Y%m%d-%H%M%S}-", dir=reports)
        report.details = Path(own, "rows.csv")
        where = IN_DUMP if folder.dump else IN_FILES
        query = DETAILS.format(rows=" UNION ALL ".join(parts), **where)
        output.write_csv(report.details, query, quoted=["reason", "value"])


def _count(query: str) -> int:
    return sql.rows(f"SELECT count(*) FROM ({query}) listed")[0][0]
