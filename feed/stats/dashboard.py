"""A report as HTML, for the site's pages and the admin's alike."""

import functools
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlencode

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from rest_framework import exceptions, serializers

from feed.stats import charts, ranges, spreadsheets
from feed.stats.models import SORTS
from feed.stats.query import StatsQuery
from feed.stats.reports import Query, Report
from feed.stats.series import Series

NAMES = {
    "likes": "Likes",
    "views": "Views",
    "member_views": "By members",
    "guest_views": "By guests",
    "likes_per_100_views": "Likes per 100 views",
    "replies": "Replies",
    "posts": "Posts",
    "followers": "New followers",
    "signups": "Sign-ups",
    "active_members": "Active members a day",
    # Each table's title, and the heading of its first column.
    "posts_table": "Your posts",
    "posts_row": "Post",
}
SITE_NAMES = NAMES | {
    "followers": "New follows",
    "posts_table": "Top posts",
    "authors_table": "Top authors",
    "authors_row": "Author",
    "tags_table": "Top tags",
    "tags_row": "Tag",
}
SOURCE_NAMES = SITE_NAMES | {
    "posts_table": "Top items",
    "posts_row": "Item",
    "member_views": "By readers",
    "posts": "New items",
    "signups": "New readers",
    "active_members": "Active readers a day",
}
UNCHARTED = ("member_views", "guest_views", "likes_per_100_views")
PRESETS = {"2d": "2 days", "7d": "7 days", "30d": "30 days", "365d": "Year", "all": "All"}
FIELDS = {"from": "From", "to": "To", "by": "By"}


def respond(
    request: HttpRequest,
    read: Callable[[Query], Report],
    *,
    page: Callable[..., HttpResponse],
    context: Mapping[str, Any] | None = None,
    name: str,
    post_url: Callable[[int], str] | None = None,
    names: Mapping[str, str] = NAMES,
) -> HttpResponse:
    """What the request asks for: a file called `name`, or the `page` with `dashboard` in it.

    `post_url` is where the rows of the table of posts lead. A post's own dashboard has none.
    """
    asked, problems = {key: value for key, value in request.GET.items() if value}, []
    try:
        report = read(query := _validated(asked))
    except (ValidationError, exceptions.ValidationError) as error:
        details = serializers.as_serializer_error(error).items()
        problems = [f"{FIELDS.get(key, key)}: {text}" for key, texts in details for text in texts]
        report = read(query := _validated({}))
    if query["format"] == "csv":
        return spreadsheets.respond(report, query["table"], name=name, for_excel=True)
    chosen = {key: str(query[key]) for key in ("from", "to", "range", "by") if key in query}
    if post_url and not chosen:
        chosen = {"range": "30d"}
        # An imported or a resting community would open on empty charts.
        if _is_quiet(report.series.totals) and not _is_quiet(report.series.all_time):
            chosen = {"range": "all"}
            report = read(query := {**query, **chosen})

    def link(**changes: str) -> str:
        return f"?{urlencode(chosen | {'sort': query['sort']} | changes)}"

    controls = {
        "problems": problems,
        "typed": asked if problems else {"by": query.get("by")},
        "presets": PRESETS,
        "preset": chosen.get("range"),
        "custom": bool(problems or chosen.keys() - {"range"}),
        "units": ranges.UNITS,
        "sorts": [sort for sort in SORTS if sort in report.series.totals],
        "sort": query["sort"],
        "paged": "cursor" in query,
        "link": link,
        "post_url": post_url,
    }
    html = render_to_string("stats/dashboard.html", controls | _drawn(report, names))
    return page({**(context or {}), "dashboard": SafeString(html)}, status=400 if problems else 200)


def glance(read: Callable[[Query], Report]) -> str:
    """Only the charts, of the default range."""
    return SafeString(render_to_string("stats/glance.html", _drawn(read(_validated({})), NAMES)))


def _validated(asked: Mapping[str, Any]) -> Query:
    query = StatsQuery(data=asked)
    query.is_valid(raise_exception=True)
    return query.validated_data


def _is_quiet(numbers: Mapping[str, int]) -> bool:
    return not any(numbers.get(name) for name in (*SORTS, "posts"))


def _drawn(report: Report, names: Mapping[str, str]) -> dict[str, Any]:
    found, span = report.series, report.span
    columns, labels = found.columns, charts.labels(span, found.starts)
    cells = {name: list(map(figure, numbers)) for name, numbers in columns.items()}
    rows = zip(labels, *cells.values(), strict=True)
    summed = [name for name in (*SORTS, "followers", "signups") if found.all_time.get(name)]
    outside = {"Before it": found.before, "After it": found.after, "With no date": found.undated}
    outside = {title: part for title, part in outside.items() if any(map(part.get, summed))}
    tiles = [name for name in names if name in found.totals and name not in UNCHARTED[:2]]
    ends = " to ".join(map(charts.day, sorted({span.first, span.last})))
    return {
        "covered": f"{ends} by {span.by}, in UTC",
        "summed": summed,
        "breakdown": outside and {"In this range": found.totals} | outside,
        "report": report,
        "span": span,
        "series": found,
        "names": names,
        "figure": figure,
        "notes": {name: _notes(found, name) for name in tiles},
        "day": charts.day,
        "labels": labels,
        "cells": cells,
        "axis": charts.axis(span, found.starts),
        "pointable": len(labels) <= charts.MOST_APART,
        "compared": _has_a_past(found),
        "charts": {
            name: charts.draw(numbers, columns["member_views"] if name == "views" else ())
            for name, numbers in columns.items()
            if name not in UNCHARTED and any(numbers)
        },
        # Thousands of cells, none of them people's text: a template's loop would take the longest.
        "rows": SafeString(
            "".join(
                f'<tr><th scope="row">{label}<td>{"<td>".join(row)}'
                for label, *row in reversed(list(rows))
            )
        ),
    }


@functools.lru_cache(maxsize=4096, typed=True)
def figure(number: float | None) -> str:
    if isinstance(number, float):
        return f"{number:,.{2 if number < 1 else 1}f}".rstrip("0").rstrip(".")
    return "\N{EN DASH}" if number is None else f"{number:,}"


def _has_a_past(found: Series) -> bool:
    return any(found.before.values())


def _notes(found: Series, name: str) -> list[str]:
    """What to say under a total: how it has changed, and what it leaves out for lack of a date."""
    notes = [_change(found.totals[name], found.previous[name]) if _has_a_past(found) else ""]
    if name == "likes_per_100_views":
        if found.all_time[name] != found.totals[name]:
            notes.append(f"{figure(found.all_time[name])} over all time")
    elif found.undated.get(name):
        notes.append(f"and {figure(found.undated[name])} with no date")
    return list(filter(None, notes))


def _change(now: float | None, before: float | None) -> str:
    """How a number compares with that of the period before."""
    if now is None or before is None:
        return ""
    if now == before:
        return "the same as before" if now else ""
    direction, share = "up" if now > before else "down", abs(now - before) / (before or 1)
    percent = f" {share:,.0%}" if before and now and 0.005 < share < 10 else ""
    return f"{direction}{percent} from {figure(before)}"
