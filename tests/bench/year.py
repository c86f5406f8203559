"""A year of views, added a day at a time with the site's own jobs. Runs in `manage.py shell`.

The clock cannot be moved, so the year ends today, and the limits start a year too long and shrink.
"""

import json

from django.conf import settings
from django.utils.module_loading import import_string

from engagement import counts, days, rollup
from engagement.storage import sql
from feed.stats import tally

DAYS = 365
# The jobs that follow the fold.
FOLLOWERS = ("feed.tasks.total", "ranking.tasks.rank_top", "feed.stats.tasks.refresh")

POSTS = """
SELECT setseed(0.5);
INSERT INTO feed_user (username, display_name, password, is_superuser)
SELECT 'author' || n, '', '!', false FROM generate_series(1, %(posts)s / 10) n;
INSERT INTO feed_post (author_id, title, created_at)
SELECT 1 + floor(power(random(), 3) * (%(posts)s / 10)), 'Post ' || n, now() - interval '400 days'
FROM generate_series(1, %(posts)s) n
"""
# Squaring a random number gives a tenth of the views to a hundredth of the posts. The prime
# scatters those among the ids.
ONE_DAY = """
WITH added AS (
    INSERT INTO engagement_view (post_id, viewer, day, created_at, signed_in)
    SELECT 1 + floor(power(random(), 2) * %(posts)s)::bigint * 7919 %% %(posts)s, gen_random_uuid(),
           current_date - %(ago)s, current_date - %(ago)s + interval '1 day' * n / %(views)s,
           random() < 0.3
    FROM generate_series(0, %(views)s - 1) n
    RETURNING post_id
)
SELECT count(*) FROM (SELECT FROM added GROUP BY post_id HAVING count(*) = 1) alone
"""
# The tables that autovacuum would come to now, if the year did not pass in minutes.
DUE_FOR_VACUUM = """
SELECT stats.relname FROM pg_stat_user_tables stats JOIN pg_class ON oid = relid
WHERE n_dead_tup > 50 + greatest(reltuples, 0) * coalesce((
    SELECT option_value FROM pg_options_to_table(reloptions)
    WHERE option_name = 'autovacuum_vacuum_scale_factor'
), current_setting('autovacuum_vacuum_scale_factor'))::float
"""
SIZES = "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables"


def run_other_jobs():
    for job in FOLLOWERS:
        import_string(job)()
    tally.recount_stale()
    tally.prune()


def vacuum():
    sql.rows("SELECT pg_stat_force_next_flush()")
    for (table,) in sql.rows(DUE_FOR_VACUUM):
        sql.rows(f"VACUUM {table}")


def grow(*, views, posts, keep_view_days):
    """Print each table's size with its indexes, before and after."""
    sql.rows(POSTS, {"posts": posts})
    for _ in range(10):
        run_other_jobs()
    sql.rows("VACUUM ANALYZE")
    before, alone, hour_days = dict(sql.rows(SIZES)), 0, settings.KEEP_HOUR_DAYS
    # The jobs above have put the horizon where it belongs at the end of the year.
    sql.rows("DELETE FROM engagement_horizon")
    for ago in reversed(range(DAYS)):
        settings.KEEP_HOUR_DAYS = hour_days + ago
        settings.KEEP_VIEW_DAYS = keep_view_days and keep_view_days + ago
        today = views * (ago + 1) // DAYS - views * ago // DAYS
        alone += sql.rows(ONE_DAY, {"posts": posts, "ago": ago, "views": today})[0][0]
        counts.refresh()
        days.merge(seconds=600)
        rollup.run(seconds=600)
        run_other_jobs()
        vacuum()
        if ago % 60 == 0:
            sql.rows("ANALYZE")
    assert not sql.rows("TABLE stats_change")
    history = "SELECT sum(views) FROM engagement_history('-infinity', 'infinity')"
    assert sql.rows(history) == sql.rows("SELECT sum(views) FROM engagement_total") == [(views,)]
    print(json.dumps({"before": before, "after": dict(sql.rows(SIZES)), "alone": alone / views}))
