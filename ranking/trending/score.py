"""A post's trending score, from the hourly totals. The work follows the recently active posts."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from engagement import visibility
from engagement.storage import sql
from ranking import weights
from ranking.models import DiscountedViews


class Score(NamedTuple):
    """Counts are of the trending window, less the author's like and inactive accounts."""

    post_id: int
    author_id: int
    source: str  # Empty for the community.
    allowed: bool  # Visible, no reply, and not kept out by a moderator.
    qualifies: bool  # Has enough likers or signed-in viewers.
    likes: int
    signed_in_views: int
    guest_views: int
    like_points: float
    signed_in_points: float
    guest_points: float
    score: float
    fresh_likes: int  # These two are of the last half-life only.
    fresh_views: int


KEYS = "SELECT array_agg(viewer_key ORDER BY viewer_key)::text, count(*) FROM feed_user WHERE "
# An account that was suspended before the window has no views in it.
SUSPENDED = "NOT is_active AND suspended_at > %(since)s"
# IS TRUE stops the planner from probing the index for each key, so it hashes the keys instead.
BY_KEYS = "(viewer = ANY(%(keys)s::uuid[])) IS TRUE"
# Either reads a post's views or looks up each viewer key among them, whichever is fewer.
# A range that the planner cannot see keeps it to the index when one post holds most of the table.
VIEWS_BY_KEYS = f"""
SELECT viewer, created_at FROM engagement_view
WHERE active.view_rows <= %(lookups)s
  AND post_id = active.post_id AND signed_in AND {BY_KEYS}
  AND day BETWEEN (SELECT %(first_day)s) AND (SELECT %(first_day)s + %(days)s)
UNION ALL
SELECT key, (
    SELECT created_at FROM engagement_view
    WHERE post_id = active.post_id AND day = %(first_day)s + later AND viewer = key AND signed_in
)
FROM generate_series(0, %(days)s - 1) later, unnest(%(keys)s::uuid[]) key
WHERE active.view_rows > %(lookups)s
OFFSET 0
"""
# The unfolded ledger is read too, so a late refresh does not hold trending back.
HOURS = """
SELECT post_id, hour, likes, views, signed_in_views FROM engagement_hourlytotal
UNION ALL
SELECT post_id, hour, likes, views, signed_in_views FROM engagement_ledger
"""

# An unlike takes back what its like gave, so liking again and again sums to one.
SCORES = f"""
WITH hours AS (
    SELECT * FROM (
        {HOURS}
        UNION ALL
        SELECT post_id, hour, 0, -views, -views FROM ranking_discountedviews
    ) parts
    WHERE hour > %(since)s AND hour <= %(now)s AND (%(post)s IS NULL OR post_id = %(post)s)
), active AS MATERIALIZED (
    SELECT post.*, signed_in_views, CASE WHEN %(lookups)s > 0 THEN views + (
        SELECT coalesce(sum(views), 0) FROM engagement_hourlytotal
        WHERE post_id = busy.post_id AND hour BETWEEN %(first_day)s AND %(since)s
    ) END AS view_rows
    FROM (
        SELECT post_id, sum(views) views, sum(signed_in_views) signed_in_views
        FROM hours GROUP BY post_id
        HAVING sum(likes) >= %(min_likers)s OR sum(signed_in_views) >= %(min_viewers)s
            OR post_id = %(post)s
    ) busy, LATERAL (
        SELECT post_id, author_id, CASE WHEN unlisted THEN source_id ELSE '' END AS source,
               may_trend AND {visibility.VISIBLE} AND {visibility.NOT_A_REPLY} AS allowed, (
            SELECT engagement_hour(created_at) FROM engagement_like own
            WHERE own.user_id = author_id AND own.post_id = post.id
        ) own_like
        FROM feed_post post WHERE id = busy.post_id LIMIT 1
    ) post
), counted AS (
    SELECT *, hour > %(fresh)s AS fresh, 0.5::float8 ^ (
        greatest(date_part('epoch', %(now)s - hour) / 3600 - 0.5, 0) / %(half_life_hours)s
    ) AS decay
    FROM (
        TABLE hours
        UNION ALL
        SELECT post_id, own_like, -1, 0, 0 FROM active
        WHERE own_like > %(since)s AND own_like <= %(now)s
        UNION ALL
        SELECT post_id, hour, 0, -views, -views FROM active, LATERAL (
            SELECT engagement_hour(created_at) AS hour, count(*) views
            FROM ({VIEWS_BY_KEYS}) seen WHERE created_at IS NOT NULL GROUP BY 1
        ) discounted
        WHERE %(lookups)s > 0 AND signed_in_views > 0 AND hour > %(since)s AND hour <= %(now)s
    ) parts
), sums AS (
    SELECT post_id, author_id, source, allowed,
           sum(likes)::bigint likes,
           sum(signed_in_views)::bigint signed_in_views,
           sum(views - signed_in_views)::bigint guest_views,
           sum(likes * decay) like_points,
           sum(signed_in_views * decay) * %(signed_in_view)s signed_in_points,
           least(sum((views - signed_in_views) * decay) * %(guest_view)s, %(guest_ceiling)s)
               guest_points,
           sum(likes * fresh::int)::bigint fresh_likes,
           sum(views * fresh::int)::bigint fresh_views
    FROM counted JOIN (SELECT post_id, author_id, source, allowed FROM active) posts USING (post_id)
    GROUP BY post_id, author_id, source, allowed
), scores AS (
    SELECT *, like_points + signed_in_points + guest_points AS score, CASE
        WHEN likes >= %(min_likers)s THEN true
        WHEN signed_in_views < %(min_viewers)s THEN false
        -- A viewer counts once a day, so only between these bounds must the rows be read.
        WHEN signed_in_views >= %(min_viewers)s * %(days)s THEN true
        ELSE %(min_viewers)s <= (
            SELECT count(DISTINCT viewer) FROM engagement_view
            WHERE post_id = sums.post_id AND day >= %(first_day)s
              AND signed_in AND engagement_hour(created_at) > %(since)s AND NOT {BY_KEYS}
        ) - (
            SELECT coalesce(sum(viewers), 0) FROM ranking_discountedviews
            WHERE post_id = sums.post_id AND hour > %(since)s
        )
    END AS qualifies
    FROM sums
)
"""
COLUMNS = ", ".join(Score._fields)
# New authors and rings have a quota of their own, so that their posts cannot crowd out all others.
HIGHEST = f"""{SCORES}
SELECT {COLUMNS} FROM (
    SELECT *, row_number() OVER (
        PARTITION BY source, doubtful ORDER BY spare, score DESC, post_id DESC
    ) place
    FROM (
        SELECT *, source = '' AND %(per_author)s < row_number() OVER (
            PARTITION BY author_id ORDER BY score DESC, post_id DESC
        ) AS spare, source = '' AND (
            SELECT source_id IS NULL
                AND created_at > %(now)s - %(new_account_days)s * interval '1 day'
                OR (SELECT NOT cleared FROM ranking_ringmember WHERE user_id = author_id) IS TRUE
            FROM feed_user WHERE id = author_id
        ) AS doubtful
        FROM scores WHERE allowed AND qualifies
    ) by_author
) by_source
WHERE place <= %(count)s ORDER BY source
"""


def highest(now: datetime, count: int) -> list[Score]:
    """The posts that may trend, before any discount, by source."""
    parameters = _parameters(now, SUSPENDED, post=None, count=count)
    return [Score(*row) for row in sql.rows(HIGHEST, parameters)]


def of_post(post_id: int, now: datetime) -> Score | None:
    """None if nothing has happened to the post in the window."""
    parameters = _parameters(now, SUSPENDED, post=post_id)
    rows = sql.rows(f"{SCORES} SELECT {COLUMNS} FROM scores", parameters)
    return Score(*rows[0]) if rows else None


DISCOUNT = f"""
INSERT INTO ranking_discountedviews AS earlier (post_id, hour, views, viewers)
SELECT post_id, hour, count(*), count(*) FILTER (WHERE is_last)
FROM (
    SELECT post_id, sum(views) view_rows FROM ({HOURS}) hours WHERE hour >= %(first_day)s
    GROUP BY post_id HAVING sum(signed_in_views) > 0
) active, LATERAL (
    SELECT engagement_hour(created_at) AS hour,
           created_at = max(created_at) OVER (PARTITION BY viewer) AS is_last
    FROM ({VIEWS_BY_KEYS}) seen WHERE created_at > %(since)s
) theirs
GROUP BY post_id, hour
ON CONFLICT (post_id, hour) DO UPDATE
SET views = earlier.views + excluded.views, viewers = earlier.viewers + excluded.viewers
"""


def discount_views(user_ids: Sequence[int], now: datetime) -> None:
    """Store how many views these accounts gave each post in the window."""
    accounts = "id = ANY(%(users)s::bigint[]) AND deleted_at IS NULL"
    parameters = _parameters(now, accounts, users=sql.array(user_ids))
    if parameters["lookups"]:
        sql.rows(DISCOUNT, parameters)


def drop_old_discounts(now: datetime) -> None:
    DiscountedViews.objects.filter(hour__lte=_window_start(now)).delete()


def _window_start(now: datetime) -> datetime:
    return now - timedelta(hours=weights.trending().window_hours)


def _parameters(now: datetime, accounts: str, **others: Any) -> dict[str, Any]:
    """`accounts` is a condition on `feed_user`, which chooses the keys for VIEWS_BY_KEYS."""
    weight, since = weights.trending(), _window_start(now)
    days = (now.date() - since.date()).days + 1
    [(keys, key_count)] = sql.rows(KEYS + accounts, {"since": since, **others})
    return {
        **weight._asdict(),
        **others,
        "now": now,
        "since": since,
        "fresh": now - timedelta(hours=weight.half_life_hours),
        "first_day": since.date(),
        "days": days,
        "keys": keys or "{}",
        "lookups": key_count * days,
    }
