"""Active members: the accounts that liked, posted or replied on a day. Views are no part of it."""

from datetime import date
from time import monotonic

from django.db import transaction
from django.db.models import Q

from engagement.storage import batches, sql
from feed.stats import parts, tally
from feed.stats.models import ActiveDay

# A count reads all the likes of its days. So a day is not counted again until the last count has
# been no more than this share of the time, or until the longest rest is over.
SHARE = 0.005
LONGEST_REST_SECONDS = 900

_rests_until = 0.0

CHANGED = Q(changes__gt=0)
NEW = CHANGED & Q(members=0)  # It waits for its first count.

# Likes have no index by time, which every like would pay for. So they are found through the posts
# whose history has some on those days.
COUNT = """
WITH wanted AS (
    SELECT range_agg(daterange(day, day, '[]')) days, engagement_midnight(min(day)) since,
           engagement_midnight(max(day) + 1) until
    FROM unnest(%(days)s::date[]) day
)
SELECT scope, engagement_day(moment), count(DISTINCT user_id)
FROM wanted, stats_countedpost post, LATERAL (
    SELECT post.author_id, post.created_at
    UNION ALL
    SELECT user_id, created_at FROM engagement_like
    WHERE post_id = post.post_id AND post.likes > 0 AND (
        SELECT true FROM engagement_history(since, until)
        WHERE post_id = post.post_id AND likes <> 0 AND days @> engagement_day(hour) LIMIT 1
    )
) act (user_id, moment)
WHERE days && daterange(first_day, last_day, '[]') AND days @> engagement_day(moment)
GROUP BY 1, 2
"""
STORE = """
UPDATE stats_activeday t SET members = new.members, changes = t.changes - new.seen
FROM unnest(%(scopes)s::text[], %(days)s::date[], %(seen)s::bigint[], %(members)s::int[])
    new (scope, day, seen, members)
WHERE (t.scope, t.day) = (new.scope, new.day)
"""


def take_turn() -> None:
    global _rests_until
    if (began := monotonic()) < _rests_until:
        recount(only_new=True)
    else:
        recount()
        _rests_until = began + min((monotonic() - began) / SHARE, LONGEST_REST_SECONDS)


@transaction.atomic
def recount(*, only_new: bool = False) -> None:
    """Count the days that have changed. One that changes meanwhile keeps its turn."""
    if not sql.lock("active members", wait=False):
        return
    waiting = ActiveDay.objects.filter(NEW if only_new else CHANGED)
    changed = list(waiting.values_list("scope", "day", "changes"))
    if not changed:
        return
    scopes, days, seen = map(list, zip(*changed, strict=True))
    with batches.by_index(parts.PROBES):
        found = {(scope, day): count for scope, day, count in sql.rows(COUNT, {"days": days})}
    members = [found.get(row[:2], 0) for row in changed]
    sql.lock(tally.LOCK)
    sql.rows(STORE, {"scopes": scopes, "days": days, "seen": seen, "members": members})


READ = """
SELECT day, members FROM stats_activeday
WHERE scope = %(scope)s AND day BETWEEN %(first)s AND %(last)s
"""


def is_behind(source: str | None) -> bool:
    """Whether days other than today and yesterday may wait for their first count."""
    waiting = ActiveDay.objects.filter(NEW, scope=source or "")
    return waiting[2:].exists()


def by_day(source: str | None, first: date, last: date) -> dict[date, int]:
    return dict(sql.prepared(READ, {"scope": source or "", "first": first, "last": last}))
