"""A post's likes and views over time. Undated likes and carried views are in no period."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from engagement.storage import sql


class Period(NamedTuple):
    start: datetime
    likes: int
    views: int


def by_hour(post_id: int, hours: int = 48) -> list[Period]:
    """The latest UTC hours, oldest first, empty ones too. As current as the live count."""
    this_hour = timezone.now().replace(minute=0, second=0, microsecond=0)
    return _periods(post_id, this_hour, timedelta(hours=1), hours)


def by_day(post_id: int, days: int = 30) -> list[Period]:
    """The same, by UTC day."""
    today = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    return _periods(post_id, today, timedelta(days=1), days)


SUMS = """
SELECT date_bin(%(step)s, hour, %(first)s), sum(likes)::bigint, sum(views)::bigint
FROM engagement_history(%(first)s, 'infinity') WHERE post_id = %(post)s GROUP BY 1
"""


def _periods(post_id: int, last: datetime, step: timedelta, count: int) -> list[Period]:
    starts = [last - step * back for back in reversed(range(count))]
    rows = sql.rows(SUMS, {"post": post_id, "first": starts[0], "step": step})
    found = {start: Period(start, max(likes, 0), max(views, 0)) for start, likes, views in rows}
    return [found.get(start) or Period(start, 0, 0) for start in starts]
