"""Top: the posts that were published in a period, in the order of their likes or views.

A post stands in one band, the shortest period that holds it. Indexes keep each band in order, so a
page merges the heads of at most five. The job rewrites only the posts that have changed.
"""

from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from engagement import visibility
from engagement.storage import batches, pagination, sql
from ranking import paging

# In the order of the bands, which `Standing.band` numbers from 0.
PERIODS = {
    "day": timedelta(days=1),
    "week": timedelta(days=7),
    "month": timedelta(days=30),
    "year": timedelta(days=365),
    "all": None,
}
COUNTS = ("likes", "views")
PLACES = 500
BATCH_POSTS = 5_000

# A band is checked against the clock too, so a post leaves its period on time.
BAND = """(
    SELECT post_id, {by} FROM ranking_standing
    WHERE {owner} AND tag = %(tag)s AND band = {band}
      AND post_id NOT IN (SELECT unnest((SELECT %(shown)s::bigint[]))) AND {listed}
    ORDER BY {by} DESC, post_id DESC LIMIT {rows}
)"""
PAGE = "SELECT post_id FROM ({bands}) bands ORDER BY {by} DESC, post_id DESC LIMIT {rows}"


def page(
    *,
    period: str = "week",
    by: str = "likes",
    tag: str | None = None,
    author_id: int | None = None,
    source: str | None = None,
    reader_id: int | None = None,
    cursor: str | None = None,
    limit: int = pagination.PAGE_SIZE,
) -> pagination.Page:
    """A page of the first PLACES posts. Of equal posts, the one added last comes first.

    The order is that of the counts at the job's last run. Bad input raises `ValidationError`.
    """
    for name, value, choices in (("period", period, PERIODS), ("by", by, COUNTS)):
        if value not in choices:
            raise ValidationError({name: f"Choose one of {', '.join(choices)} for “{name}”."})
    shown = paging.shown(cursor, PLACES)
    owner = "scope = %(scope)s" if author_id is None else "author_id = %(author)s"
    recent = " AND post.created_at > %(since)s" if (length := PERIODS[period]) else ""
    listed = visibility.by_id(visibility.listed(source) + recent, "post_id")
    bands = " UNION ALL ".join(
        BAND.format(by=by, owner=owner, band=band, listed=listed, rows=limit + 1)
        for band in range(list(PERIODS).index(period) + 1)
    )
    parameters = {
        "scope": source or "",
        "source": source,
        "author": author_id,
        "tag": tag or "",
        "since": length and timezone.now() - length,
        "shown": sql.array(shown),
        "reader": reader_id or 0,
    }
    rows = sql.prepared(PAGE.format(bands=bands, by=by, rows=limit + 1), parameters)
    return paging.page([post_id for (post_id,) in rows], shown, limit, PLACES)


def update(seconds: float) -> None:
    """Bring the order up to date, or work at it for about this long."""
    batches.repeat(_update_batch, seconds)


# The latest changes first, so that they do not wait behind an import or an upgrade.
CHANGED = """
WITH taken AS (
    DELETE FROM ranking_stalestanding WHERE id = ANY(ARRAY(
        SELECT id FROM ranking_stalestanding ORDER BY id DESC LIMIT %(batch)s
    ))
    RETURNING post_id
)
TABLE taken UNION (
    SELECT post_id FROM ranking_standing WHERE tag = '' AND leaves_band_at <= %(now)s
    ORDER BY leaves_band_at LIMIT %(batch)s
)
"""
DROP = "DELETE FROM ranking_standing WHERE post_id = ANY(%(posts)s::bigint[])"
ADD = f"""
INSERT INTO ranking_standing (post_id, tag, scope, author_id, band, leaves_band_at, likes, views)
SELECT id, tag, CASE WHEN unlisted THEN source_id ELSE '' END, author_id, band - 1,
       created_at + length, coalesce(likes, 0), coalesce(views, 0)
FROM feed_post post
LEFT JOIN LATERAL (
    SELECT likes, views FROM engagement_total WHERE post_id = post.id LIMIT 1
) total ON true, LATERAL (
    SELECT * FROM unnest(%(lengths)s::interval[]) WITH ORDINALITY bands (length, band)
    WHERE length IS NULL OR created_at + length > %(now)s ORDER BY band LIMIT 1
) bands, LATERAL (SELECT DISTINCT unnest(tags || ''::varchar)) tags (tag)
WHERE id = ANY(%(posts)s::bigint[]) AND ({visibility.VISIBLE} AND {visibility.NOT_A_REPLY}) IS TRUE
"""


@transaction.atomic
def _update_batch() -> bool:
    sql.lock("top")
    parameters = {"now": timezone.now(), "batch": BATCH_POSTS, "lengths": list(PERIODS.values())}
    changed = [post_id for (post_id,) in sql.rows(CHANGED, parameters)]
    if changed:
        parameters["posts"] = sql.array(changed)
        sql.rows(DROP, parameters)
        sql.rows(ADD, parameters)
    return bool(changed)
