"""Finding and repairing counts that disagree with the rows.

Safe under live traffic: it blocks no writer, and a repair is a difference appended to the ledger,
which stays right while likes go on arriving. An overwrite would not.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction

from engagement import cache, counts
from engagement.models import ReconcileRun, Repair
from engagement.storage import sql

# In one snapshot, what the ledger must gain for each hour, and for "no hour", to match the rows.
# A total is its hours plus a remainder with no hour, which the last two parts work out.
DIFFERENCES = """
WITH hourly AS NOT MATERIALIZED (SELECT * FROM engagement_hourlytotal WHERE post_id {posts}),
parts (post_id, hour, likes, views, signed_in_views) AS (
    SELECT post_id, engagement_hour(created_at), count(*), 0, 0
    FROM engagement_like WHERE post_id {posts} GROUP BY 1, 2
    UNION ALL
    SELECT post_id, engagement_hour(created_at), 0, count(*), count(*) FILTER (WHERE signed_in)
    FROM engagement_view WHERE post_id {posts} GROUP BY 1, 2
    UNION ALL
    SELECT post_id, NULL, 0, views, 0 FROM engagement_carriedviews WHERE post_id {posts}
    UNION ALL
    SELECT post_id, hour, -likes, -views, -signed_in_views
    FROM engagement_ledger WHERE post_id {posts}
    UNION ALL
    SELECT post_id, hour, -likes, -views, -signed_in_views FROM hourly
    UNION ALL
    SELECT post_id, NULL, -likes, -views, 0 FROM engagement_total WHERE post_id {posts}
    UNION ALL
    SELECT post_id, NULL, sum(likes)::bigint, sum(views)::bigint, 0 FROM hourly GROUP BY 1
), differences AS MATERIALIZED (
    SELECT post_id, hour, sum(likes) likes, sum(views) views, sum(signed_in_views) signed_in_views
    FROM parts GROUP BY 1, 2
    HAVING sum(likes) <> 0 OR sum(views) <> 0 OR sum(signed_in_views) <> 0 AND hour IS NOT NULL
), appended AS (
    INSERT INTO engagement_ledger (post_id, hour, likes, views, signed_in_views)
    SELECT * FROM differences WHERE (SELECT true FROM feed_post WHERE id = post_id)
    RETURNING *
)
SELECT post_id, sum(likes)::bigint, sum(views)::bigint FROM appended GROUP BY 1 ORDER BY 1
"""


def check_totals(run: ReconcileRun, posts: Sequence[int]) -> list[Repair]:
    """Recount the posts, and unless the run is dry, repair their totals and hourly totals."""
    if isinstance(posts, range):
        condition = "BETWEEN %(first)s AND %(last)s"
        parameters: dict[str, Any] = {"first": posts[0], "last": posts[-1]}
    else:
        condition, parameters = "= ANY(%(posts)s::bigint[])", {"posts": sql.array(posts)}

    with transaction.atomic():
        # Two reconcilers that saw the same drift would each append the difference.
        sql.lock("reconcile")
        # A bitmap scan visits each page once, where an index scan jumps about for every row.
        sql.rows("SET LOCAL enable_indexscan = off; SET LOCAL jit = off")
        differences = sql.rows(DIFFERENCES.format(posts=condition), parameters)
        sql.rows("SET LOCAL enable_indexscan = DEFAULT")
        drifted = [post_id for post_id, _, _ in differences]
        truth = counts.live(drifted)
        repairs = [
            _repair(run, post_id, truth[post_id], likes_missing=likes, views_missing=views)
            for post_id, likes, views in differences
        ]
        Repair.objects.bulk_create(repairs)
        transaction.set_rollback(run.dry_run)
    if drifted and not run.dry_run:
        counts.refresh(drifted)
    return repairs


def _repair(
    run: ReconcileRun, post_id: int, true: counts.Counts, *, likes_missing: int, views_missing: int
) -> Repair:
    return Repair(
        run=run,
        post_id=post_id,
        place=Repair.Place.TOTAL if likes_missing or views_missing else Repair.Place.HOURLY,
        found_likes=true.likes - likes_missing,
        true_likes=true.likes,
        found_views=true.views - views_missing,
        true_views=true.views,
    )


# A correct key is the stored total plus some of the unfolded changes, unless a fold has only just
# moved the total and is about to publish it. `read_at` is rounded down, and a fold's own publish
# can begin in the fold's millisecond.
WRONG_KEYS = """
SELECT post_id
FROM unnest(%(posts)s::bigint[], %(likes)s::bigint[], %(views)s::bigint[], %(read_at)s::bigint[])
    key (post_id, likes, views, read_at)
JOIN feed_post ON id = post_id
LEFT JOIN engagement_total total USING (post_id),
LATERAL (
    SELECT coalesce(sum(least(likes, 0)), 0), coalesce(sum(greatest(likes, 0)), 0),
           coalesce(sum(least(views, 0)), 0), coalesce(sum(greatest(views, 0)), 0)
    FROM engagement_ledger WHERE post_id = key.post_id
) tail (likes_lost, likes_won, views_lost, views_won)
WHERE NOT (
    key.likes - coalesce(total.likes, 0) BETWEEN likes_lost AND likes_won
    AND key.views - coalesce(total.views, 0) BETWEEN views_lost AND views_won
) AND (
    folded_at >= to_timestamp((read_at + 1) / 1000.0) AND folded_at > now() - %(refresh)s
) IS NOT TRUE
ORDER BY post_id
"""


def check_redis(run: ReconcileRun, post_ids: Sequence[int]) -> list[Repair]:
    """Find display counts that no delay explains, and unless the run is dry, publish them anew."""
    # Redis is read first, so that Postgres has every change that the keys have.
    cached = cache.read(post_ids)
    if not cached:
        return []
    likes, views, read_at = map(sql.array, zip(*cached.values(), strict=True))
    parameters = {"posts": sql.array(cached), "likes": likes, "views": views, "read_at": read_at}
    refresh = timedelta(seconds=settings.REFRESH_SECONDS)
    drifted = [row[0] for row in sql.rows(WRONG_KEYS, parameters | {"refresh": refresh})]
    repairs = [
        Repair(
            run=run,
            post_id=post_id,
            place=Repair.Place.REDIS,
            found_likes=cached[post_id].likes,
            true_likes=true.likes,
            found_views=cached[post_id].views,
            true_views=true.views,
        )
        for post_id, true in counts.live(drifted).items()
    ]
    if not run.dry_run:
        counts.publish(drifted)
        Repair.objects.bulk_create(repairs)
    return repairs
