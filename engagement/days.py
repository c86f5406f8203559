"""Merging old hourly totals into days. migrations/packing.sql has the format of a row of days.

The horizon says which hours are old. Folds move it, and send what is older straight to the days,
so a merge only has the hours that the horizon has passed since they were folded.
"""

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

# Takes rows of post_id, hour, likes, views and signed_in_views.
ADD = """
INSERT INTO engagement_dailytotals AS t (post_id, span, entries)
SELECT post_id, engagement_span(day), array_agg(entry ORDER BY entry)
FROM (
    SELECT post_id, engagement_day(hour) AS day, sum(likes)::bigint likes, sum(views)::bigint views,
           sum(signed_in_views)::bigint signed_in_views
    FROM {rows} GROUP BY 1, 2
) by_day, engagement_pack(day, likes, views, signed_in_views) entry
GROUP BY 1, 2 ORDER BY 1, 2
ON CONFLICT (post_id, span) DO UPDATE SET entries = engagement_add(t.entries, excluded.entries)
"""
# Takes each post's old hours together, so that its row of days is not rewritten for every hour.
MERGE = f"""
WITH taken AS (
    DELETE FROM engagement_hourlytotal WHERE ctid = ANY(ARRAY(
        SELECT old.ctid
        FROM (SELECT DISTINCT post_id FROM (
            SELECT post_id FROM engagement_hourlytotal WHERE {IS_OLD} ORDER BY hour LIMIT %(rows)s
        ) oldest) chosen, LATERAL (
            SELECT ctid FROM engagement_hourlytotal WHERE post_id = chosen.post_id AND {IS_OLD}
            ORDER BY post_id, hour OFFSET 0
        ) old
        LIMIT %(rows)s
    ))
    RETURNING *
), added AS ({ADD.format(rows="taken")})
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


def merge(seconds: float = 2) -> None:
    """Move old hourly totals into their days, for at most about this long."""
    batches.repeat(_merge_batch, seconds)


@batches.by_index()
def _merge_batch() -> int:
    # Whoever waits for this lock has it before the next batch, so a fold waits for one at most.
    sql.lock("fold")
    advance()
    return sql.rows(MERGE, {"rows": ROWS})[0][0]
