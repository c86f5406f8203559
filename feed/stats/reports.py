"""The statistics that a page, the API or a download shows. Callers check who may see them."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone

from engagement.storage import batches
from engagement.visibility import PostUnavailable
from feed.models import Post
from feed.stats import active, backlog, parts, ranges, series, tables
from feed.stats.query import PRESETS
from feed.stats.ranges import DAY, Range
from feed.stats.series import Numbers, Origin, Series
from feed.stats.tables import Row

Query = Mapping[str, Any]  # As `StatsQuery` validates it.

OWN_ROWS, TOP_ROWS = 20, 10
OWN_ROWS_IN_A_FILE, TOP_ROWS_IN_A_FILE = 10_000, 100
# A post that has been active this lately is shown up to today.
LATELY = 7 * DAY
MOST_DAYS_BY_HOUR = 3

OF_A_REPLY = ("likes", "views", "member_views", "guest_views")
OF_A_POST = (*OF_A_REPLY, "replies")
OF_AN_AUTHOR = (*OF_A_POST, "posts", "followers")
OF_THE_SITE = (*OF_AN_AUTHOR, "signups")
OF_A_SOURCE = (*OF_A_REPLY, "posts", "signups")


@dataclass
class Report:
    span: Range
    series: Series
    tables: dict[str, list[Row]] = field(default_factory=dict)
    cursor: str | None = None  # Of the next page of an author's posts.
    catching_up: bool = False


def for_post(post_id: int, query: Query) -> Report:
    """As current as its live count. By default the range is its life."""
    if not (post := Post.objects.filter(pk=post_id).values("created_at", "parent_id").first()):
        raise PostUnavailable
    figures = OF_A_REPLY if post["parent_id"] else OF_A_POST
    with batches.by_index(parts.PROBES):
        report = _report(series.of_post(post_id), query, figures, born=post["created_at"].date())
    _check_table(report, query)
    return report


def for_author(user_id: int, query: Query) -> Report:
    """Of their visible posts and replies. By default the range is the last 30 days."""
    behind = not backlog.catch_up()
    with batches.by_index(parts.PROBES):
        report = _report(series.of_subject(parts.author(user_id)), query, OF_AN_AUTHOR)
        if order := _order("posts", report, query, OWN_ROWS, OWN_ROWS_IN_A_FILE):
            cursor = query.get("cursor")
            report.tables["posts"], report.cursor = tables.own_posts(user_id, order, cursor)
    report.catching_up = behind
    _check_table(report, query)
    return report


def for_site(source: str | None, query: Query) -> Report:
    """The same for the community, or for one source."""
    tops = {
        "posts": lambda order: tables.top_posts(source, order),
        **({} if source else {"authors": tables.top_authors}),
        "tags": lambda order: tables.top_tags(source, order),
    }
    figures = OF_A_SOURCE if source else OF_THE_SITE
    behind = not backlog.catch_up()
    with batches.by_index(parts.PROBES):
        report = _report(series.of_subject(parts.site(source)), query, figures)
        _add_active_members(report, source)
        for name, top in tops.items():
            if order := _order(name, report, query, TOP_ROWS, TOP_ROWS_IN_A_FILE):
                numbers = report.series.all_time if order.all_time else report.series.totals
                # With nothing to find, the search would go through every candidate.
                report.tables[name] = top(order) if numbers.get(order.sort) else []
    report.catching_up = behind or active.is_behind(source)
    _check_table(report, query)
    return report


def _report(
    origin: Origin, query: Query, figures: tuple[str, ...], *, born: date | None = None
) -> Report:
    first, last = _days(origin, query, born)
    dated = "from" in query or "to" in query
    by = query.get("by") or ranges.unit_for(first, last, most_days=366 if dated else 92)
    found = None
    if "by" not in query and not dated and (last - first).days < MOST_DAYS_BY_HOUR:
        with contextlib.suppress(series.HoursMerged):
            found = series.read(origin, span := Range(first, last, "hour"))
    if found is None:
        found = series.read(origin, span := Range(first, last, by))
    return Report(span, _with_figures(found, figures))


def _days(origin: Origin, query: Query, born: date | None) -> tuple[date, date]:
    today = timezone.now().date()
    last, preset = query.get("to", today), query.get("range")
    if "from" in query:
        return query["from"], last
    if not (preset or born or "to" in query):
        preset = "2d" if query.get("by") == "hour" else "30d"
    if preset and (days := PRESETS[preset]):
        return today - (days - 1) * DAY, today
    life = [*series.life(origin), *([born] if born else [])] or [last]
    if born and not preset and "to" not in query and max(life) < today - LATELY:
        last = max(*life, ranges.EARLIEST)
    # What does not fit is left to `before`, so that a range which nobody chose is not too long.
    step = ranges.STEPS.get("month" if preset else query.get("by", ""), 28 * DAY)
    earliest = max(last - (ranges.MAX_PERIODS - 24) * step, ranges.EARLIEST)
    return min(max(min(life), earliest), last), last


def _with_figures(found: Series, figures: tuple[str, ...]) -> Series:
    """Only these figures, and those that follow from them."""
    views, members = found.columns["views"], found.columns["member_views"]
    guests = [max(every - some, 0) for every, some in zip(views, members, strict=True)]
    columns = found.columns | {"guest_views": guests}

    def numbers(given: Numbers, undated_views: int) -> Numbers:
        guest_views = max(given["views"] - given["member_views"] - undated_views, 0)
        chosen = {name: (given | {"guest_views": guest_views})[name] for name in figures}
        rate = round(100 * given["likes"] / given["views"], 2) if given["views"] else None
        return chosen | {"likes_per_100_views": rate}

    # Nobody knows whether a view with no date was a member's or a guest's.
    unknown = {"undated": found.undated["views"], "all_time": found.undated["views"]}
    totals = (numbers(getattr(found, part), unknown.get(part, 0)) for part in series.PARTS)
    return Series(found.starts, {name: columns[name] for name in figures}, *totals)


def _add_active_members(report: Report, source: str | None) -> None:
    """They are counted by the day, so a longer period has the average of its days up to today."""
    span, found, today = report.span, report.series, timezone.now().date()
    by_day = active.by_day(source, span.previous_since.date(), span.last)

    def average(first: date, until: date) -> float:
        until = min(until, today + DAY)
        days = [by_day.get(first + DAY * n, 0) for n in range((until - first).days)]
        return round(sum(days) / len(days), 2) if len(days) > 1 else sum(days)

    found.totals["active_members"] = average(span.first, span.last + DAY)
    found.previous["active_members"] = average(span.previous_since.date(), span.first)
    if span.by != "hour":
        edges = [span.first, *(start.date() for start in found.starts[1:]), span.last + DAY]
        found.columns["active_members"] = list(map(average, edges, edges[1:]))


def _order(
    table: str, report: Report, query: Query, rows: int, rows_in_a_file: int
) -> tables.Order | None:
    """None if the query is for a file that does not hold this table."""
    if query["format"] == "csv" and query["table"] != table:
        return None
    limit = rows_in_a_file if query["format"] == "csv" else rows
    return tables.Order(report.span, query["sort"], query.get("range") == "all", limit)


def _check_table(report: Report, query: Query) -> None:
    if query["format"] == "csv" and query["table"] not in ("series", *report.tables):
        raise ValidationError({"table": f"These statistics have no table of {query['table']}."})
