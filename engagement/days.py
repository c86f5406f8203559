"""Merging old hourly totals into days. migrations/packing.sql has the format of a row of days.

The horizon says which hours are old. Folds move it, and send what is older straight to the days,
so a merge only has the hours that the horizon has passed since they were folded.
"""

import time
from datetime import UTC, datetime

from django.conf import settings

from engagement.models import Horizon
from engagement.storage import batches, sql

# A batch holds up the fold, and rewrites at most this many rows of days.
ROWS = 1_000

# It goes back only if it is too late for any setting, which means that the clock was set back.
ADVANCE = """
INSERT INTO engagement_horizon (hours_since)
SELECT engagement_midnight(today - %(days)s) FROM engagement_day(statement_timestamp()) today
WHERE engagement_hours_since()
    NOT BETWEEN engagement_midnight(today - %(days)s) AND engagement_midnight(today - 1)
ON CONFLICT (id) DO UPDATE SET hours_since = excluded.hours_since
"""
IS_OLD = "hour < (SELECT engagement_hours_since()) AND isfinite(hour)"

# Takes rows of `key`, hour, likes, views and signed_in_views.
ADD = """
INSERT INTO {days} AS t ({key}, span, entries)
SELECT {key}, engagement_span(day), array_agg(entry ORDER BY entry)
FROM (
    SELECT {key}, engagement_day(hour) AS day, sum(likes)::bigint likes, sum(views)::bigint views,
           sum(signed_in_views)::bigint signed_in_views
    FROM {rows} GROUP BY 1, 2
) by_day, engagement_pack(day, likes, views, signed_in_views) entry
GROUP BY 1, 2 ORDER BY 1, 2
ON CONFLICT ({key}, span) DO UPDATE SET entries = engagement_add(t.entries, excluded.entries)
"""
# Takes each key's old hours together, so that its row of days is not rewritten for every hour.
MERGE = f"""
WITH taken AS (
    DELETE FROM {{hours}} WHERE ctid = ANY(ARRAY(
        SELECT old.ctid
        FROM (SELECT DISTINCT {{key}} FROM (
            SELECT {{key}} FROM {{hours}} WHERE {IS_OLD} ORDER BY hour LIMIT %(rows)s
        ) oldest) chosen, LATERAL (
            SELECT ctid FROM {{hours}} WHERE {{key}} = chosen.{{key}} AND {IS_OLD}
            ORDER BY {{key}}, hour OFFSET 0
        ) old
        LIMIT %(rows)s
    ))
    RETURNING *
), added AS ({ADD})
SELECT count(*) FROM taken
"""


def hours_since() -> datetime:
    """The UTC midnight from which hours are told apart. Before it, there are only days."""
    horizon = Horizon.objects.first()
    return horizon.hours_since if horizon else datetime.min.replace(tzinfo=UTC)


def advance() -> None:
    """Move the horizon if it is due. The caller holds the fold's lock."""
    days = min(settings.KEEP_HOUR_DAYS, settings.KEEP_VIEW_DAYS or settings.KEEP_HOUR_DAYS)
    sql.rows(ADVANCE, {"days": days})


def merge(
    *,
    hours: str = "engagement_hourlytotal",
    days: str = "engagement_dailytotals",
    key: str = "post_id",
    seconds: float = 2,
) -> None:
    """Move old rows from a table of hours to its table of days, for at most about this long."""
    statement = MERGE.format(hours=hours, days=days, key=key, rows="taken")
    deadline = time.monotonic() + seconds
    while _merge_batch(statement) and time.monotonic() < deadline:
        pass


@batches.by_index()
def _merge_batch(statement: str) -> int:
    # Whoever waits for this lock has it before the next batch, so a fold waits for one at most.
    sql.lock("fold")
    advance()
    return sql.rows(statement, {"rows": ROWS})[0][0]
