"""A worker that dies while it merges hours or rolls up views. The site needs ENV."""

from tests.faults.drill import fault
from tests.faults.faults import blocking, wait_for_row

ENV = {"TALLYFEED_KEEP_VIEW_DAYS": "30"}

# Hidden, so that the crowd's list does not change.
OLD_POST = """
INSERT INTO feed_post (author_id, title, hidden_at)
SELECT author_id, 'A post with a past', now() FROM feed_post WHERE id = %s RETURNING id
"""
# 6,000 views, more than a batch, over the 100 hours before so many days ago.
OLD_VIEWS = """
INSERT INTO engagement_view (post_id, viewer, day, created_at, signed_in)
SELECT %s, gen_random_uuid(), engagement_day(moment), moment, n %% 3 = 0
FROM generate_series(1, 6000) n,
     LATERAL (SELECT now() - make_interval(days => %s, mins => n)) past (moment)
"""
# What a fold would have done while these hours were recent.
FOLD_BY_HOUR = """
WITH taken AS (DELETE FROM engagement_ledger WHERE post_id = %s RETURNING *), hours AS (
    INSERT INTO engagement_hourlytotal (post_id, hour, views, signed_in_views)
    SELECT post_id, hour, views, signed_in_views FROM taken
)
INSERT INTO engagement_total (post_id, views) SELECT post_id, sum(views) FROM taken GROUP BY 1
"""
HOLD_DAYS = """
INSERT INTO engagement_dailytotals (post_id, span, entries)
SELECT DISTINCT %s::bigint, engagement_span(current_date - n), '{}'::int[]
FROM generate_series(9, 20) n
"""
BY_DAY = """
SELECT engagement_day(hour), sum(views), sum(signed_in_views)
FROM engagement_history('-infinity', 'infinity') WHERE post_id = %s GROUP BY 1 ORDER BY 1
"""
NONE_LEFT = "SELECT 1 FROM {} WHERE post_id = %s HAVING count(*) = 0"


def numbers(database, post):
    [views] = database.execute(
        "SELECT views FROM engagement_live(%s::bigint[])", [[post]]
    ).fetchone()
    return views, database.execute(BY_DAY, [post]).fetchall()


def kill_in_the_middle(turn, database, *, days_ago, hold, emptied):
    """`hold` stops the job once it has deleted its first batch from the table `emptied`."""
    site = turn.site
    [post] = database.execute(OLD_POST, [turn.still_post]).fetchone()
    with blocking(site, *hold(post)) as wait_for_victim:
        with database.transaction():
            database.execute(OLD_VIEWS, [post, days_ago])
            before = numbers(database, post)
            if emptied == "engagement_hourlytotal":
                database.execute(FOLD_BY_HOUR, [post])
        wait_for_victim()
        killed = site.kill("worker")
    assert before[0] == 6000
    assert numbers(database, post) == before
    site.wait_for_restart("worker", killed)
    wait_for_row(site, NONE_LEFT.format(emptied), [post])
    assert numbers(database, post) == before
    site.manage("reconcile", "--dry-run", "--post", str(post))


@fault("Celery worker killed in the middle of merging hours")
def killed_merging(turn):
    with turn.site.connect() as database:
        kill_in_the_middle(
            turn,
            database,
            days_ago=10,
            hold=lambda post: (HOLD_DAYS, [post]),
            emptied="engagement_hourlytotal",
        )


@fault("Celery worker killed in the middle of a roll-up")
def killed_rolling_up(turn):
    with turn.site.connect() as database:
        kill_in_the_middle(
            turn,
            database,
            days_ago=40,
            hold=lambda post: ("LOCK engagement_viewsums IN SHARE MODE", None),
            emptied="engagement_view",
        )


ALL = [killed_merging, killed_rolling_up]
