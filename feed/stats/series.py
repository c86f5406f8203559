"""A post's or a subject's numbers in each period of a range, and the rest of its total."""

from datetime import date, datetime
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError

from engagement import days
from engagement.storage import sql
from feed.stats import parts, ranges
from feed.stats.ranges import Range
from feed.stats.tally import FIGURES

# A post's merged hours are counted from its rows, if that reads no more than this many.
MAX_ROWS = 50_000

Numbers = dict[str, Any]  # By figure.


class Origin(NamedTuple):
    """SQL for rows of an hour and FIGURES, and the post or subject that it is about."""

    statement: str
    key: int | str


class Series(NamedTuple):
    """`totals`, `before`, `after` and `undated` add up to all time. `previous` is in `before`."""

    starts: list[datetime]
    columns: dict[str, list[Any]]  # By figure, a number for each start.
    totals: Numbers
    previous: Numbers
    before: Numbers
    after: Numbers
    undated: Numbers
    all_time: Numbers


PARTS = Series._fields[2:]


class HoursMerged(ValidationError):
    pass


POST = f"""
SELECT live.*, 0, 0, 0 FROM (SELECT %(key)s::bigint) post (post_id), LATERAL ({parts.LIVE}) live
"""
SUBJECT = f"""
SELECT nullif(start, '-infinity'), {", ".join(FIGURES)} FROM stats_sum
WHERE subject = %(key)s::varchar AND hourly = (
    %(by)s::text = 'hour'
    AND start >= (SELECT greatest(%(since)s::timestamptz, engagement_hours_since()))
)
UNION ALL
SELECT own.*, 0, 0 FROM stats_countedpost post, LATERAL (
    SELECT *, 0 FROM ({parts.LIVE}) live
    UNION ALL
    SELECT post.created_at, 0, 0, 0, 0, 1 WHERE post.root_id IS NULL
) own
WHERE subjects @> ARRAY[%(key)s::varchar]
  AND (SELECT NOT summed FROM stats_subject WHERE key = %(key)s::varchar)
"""


def of_post(post_id: int) -> Origin:
    return Origin(POST, post_id)


def of_subject(key: str) -> Origin:
    return Origin(SUBJECT, key)


ROWS = f"({{}}) parts (hour, {', '.join(FIGURES)})"
# Postgres expects very many groups, and would spend most of the time making room to hash them.
BY_SORTING = "SELECT set_config('enable_hashagg', 'off', true)"


def _rows(statement: str, origin: Origin, **parameters: Any) -> list[Any]:
    sql.prepared(BY_SORTING)
    return sql.prepared(statement.format(origin.statement), parameters | {"key": origin.key})


LIFE = f"""
SELECT min(day), max(day) FROM (
    SELECT engagement_day(hour) AS day FROM {ROWS} WHERE isfinite(hour)
    GROUP BY 1 HAVING {" OR ".join(f"sum({name}) <> 0" for name in FIGURES)}
) days
"""


def life(origin: Origin) -> list[date]:
    """The first and the last day on which anything happened, or no days."""
    [ends] = _rows(LIFE, origin, by="day", since=None)
    return [day for day in ends if day]


READ = f"""
SELECT part, CASE part WHEN 'totals' THEN date_trunc(%(by)s::text, hour, 'UTC') END,
       {", ".join(f"greatest(sum({name}), 0)::bigint" for name in FIGURES)}
FROM {ROWS}, LATERAL (SELECT CASE
    WHEN hour IS NULL THEN 'undated'
    WHEN hour < %(previous)s::timestamptz THEN 'earlier'
    WHEN hour < %(since)s::timestamptz THEN 'previous'
    WHEN hour >= %(until)s::timestamptz THEN 'after'
    WHEN %(by)s::text = 'hour' AND hour < (SELECT engagement_hours_since()) THEN 'merged'
    ELSE 'totals'
END) place (part)
GROUP BY 1, 2
"""
NOTHING = (0,) * len(FIGURES)


def read(origin: Origin, span: Range) -> Series:
    """Raises `HoursMerged` if it is by hour, and the hours of something in it are not known."""
    bounds = {"previous": span.previous_since, "since": span.since, "until": span.until}
    rows = _rows(READ, origin, by=span.by, **bounds)
    periods = {row[1]: row[2:] for row in rows if row[1]}
    rest = {row[0]: row[2:] for row in rows if not row[1]}

    def total(*names: str) -> Numbers:
        found = (rest.get(name, NOTHING) for name in names)
        return dict(zip(FIGURES, map(sum, zip(*found, strict=True)), strict=True))

    rest["totals"] = tuple(map(sum, zip(NOTHING, *periods.values(), strict=True)))
    if any(rest.get("merged", ())):
        periods |= _merged_hours(origin, span, total("merged")["views"], total(*rest)["likes"])
    starts = span.starts()
    columns = map(list, zip(*(periods.get(start, NOTHING) for start in starts), strict=True))
    return Series(
        starts=starts,
        columns=dict(zip(FIGURES, columns, strict=True)),
        totals=total("totals", "merged"),
        previous=total("previous"),
        before=total("earlier", "previous"),
        after=total("after"),
        undated=total("undated"),
        all_time=total(*rest),
    )


FROM_ROWS = """
SELECT engagement_hour(moment), sum(likes), sum(views), sum(member_views), sum(replies), 0, 0, 0
FROM (
    SELECT created_at, 1, 0, 0, 0 FROM engagement_like WHERE post_id = %(post)s
    UNION ALL
    SELECT created_at, 0, 1, signed_in::int, 0 FROM engagement_view
    WHERE post_id = %(post)s AND day BETWEEN %(first)s AND %(last)s
    UNION ALL
    SELECT hour, 0, 0, 0, replies FROM stats_replytotal WHERE post_id = %(post)s
) parts (moment, likes, views, member_views, replies)
WHERE moment >= %(since)s AND moment < %(until)s GROUP BY 1
"""


def _merged_hours(origin: Origin, span: Range, views: int, likes: int) -> dict[datetime, Any]:
    kept_since = days.hours_since()
    if origin.statement is POST and views + likes <= MAX_ROWS:
        until = min(span.until, kept_since)
        bounds = {"first": span.first, "last": (until - ranges.DAY).date(), "until": until}
        rows = sql.rows(FROM_ROWS, bounds | {"post": origin.key, "since": span.since})
        # Views that have been rolled up have no rows.
        if sum(row[2] for row in rows) == views:
            return {row[0]: row[1:] for row in rows}
    problem = f"The hours before {kept_since:%Y-%m-%d} have been merged into days."
    raise HoursMerged({"by": f"{problem} Start on that date or later, or choose days."})
