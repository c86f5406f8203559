"""A report's tables as CSV, in which no text is taken for a formula."""

import csv
import re
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from feed.stats.models import SORTS
from feed.stats.reports import Report

# A spreadsheet may skip white space, or narrow a full-width sign. Text that starts with an
# apostrophe gets another, so that taking one off always gives the text back.
RISKY_START = r"^['=+@\s\uff1d\uff0b\uff0d\uff20-]"

COLUMNS = {
    "posts": ("id", "external_id", "title", "url", "reply_to", "created_at", *SORTS),
    "authors": ("username", "display_name", *SORTS),
    "tags": ("tag", *SORTS),
}


def respond(report: Report, table: str, *, name: str, for_excel: bool = False) -> HttpResponse:
    """`for_excel` starts the file with the mark without which Excel misreads UTF-8."""
    span, found = report.span, report.series
    filename = f"{name}-{table}-{span.first}-to-{span.last}.csv"
    response = HttpResponse(
        "\ufeff" if for_excel else "",
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )
    rows: list[Any]
    if table == "series":
        rows = [["start", *found.columns], *zip(found.starts, *found.columns.values(), strict=True)]
    else:
        columns = COLUMNS[table]
        rows = [columns, *([row[column] for column in columns] for row in report.tables[table])]
    csv.writer(response).writerows(map(_cell, row) for row in rows)
    return response


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds").replace("+00:00", "Z")
    return f"'{value}" if isinstance(value, str) and re.match(RISKY_START, value) else value
