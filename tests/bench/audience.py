"""A year's charts and tables, for the busiest author and for the whole site."""

from functools import partial

from tests.bench.load import in_turns
from tests.bench.popularity import milliseconds
from tests.bench.report import Row
from tests.stack import wait_for

AUTHOR, OWNER = 1, 2
YEAR = "?range=365d&by=day"

# A tenth of the posts get one of 2,000 tags. The latest stay as the other parts expect them.
TAG = """
UPDATE feed_post
SET tags = ARRAY['tag' || floor(power(abs(hashint8(id) %% 1000) / 1000.0, 3) * 2000)]
WHERE id %% 10 = 0 AND id < %s AND tags = '{}'
"""
PENDING = """
SELECT EXISTS (TABLE stats_stalepost) OR EXISTS (TABLE stats_change)
    OR EXISTS (SELECT FROM stats_activeday WHERE changes > 0 AND members = 0)
"""
STAFF = "UPDATE feed_user SET is_staff = %s, is_superuser = %s WHERE id = %s"


def a_year(site, options):
    site.db.execute(TAG, [site.posts - 1_000])
    wait_for(lambda: not site.value(PENDING), 1800, "the statistics")
    site.db.execute("VACUUM ANALYZE stats_countedpost, stats_subject, stats_sum")
    written = site.value("SELECT count(*) FROM feed_post WHERE author_id = %s", AUTHOR)
    author, whole = f"an author of {written:,} posts", f"a site of {site.posts:,} posts"
    requests = {
        "page": ("/", AUTHOR),
        "API": ("/api/v1/posts/", AUTHOR),
        (author, "page"): (f"/stats/{YEAR}", AUTHOR),
        (author, "API"): (f"/api/v1/me/stats/{YEAR}", AUTHOR),
        (whole, "page"): (f"/admin/stats/{YEAR}", OWNER),
        (whole, "API"): (f"/api/v1/site/stats/{YEAR}", OWNER),
    }
    site.db.execute(STAFF, [True, True, OWNER])
    try:
        got = in_turns(
            {
                name: partial(milliseconds, site, path, reader=reader)
                for name, (path, reader) in requests.items()
            },
            options,
        )
    finally:
        site.db.execute(STAFF, [False, False, OWNER])
    for whose, kind in (name for name in requests if isinstance(name, tuple)):
        title = f"A year's statistics by day for {whose}, {kind}"
        yield Row(title, "ms", got[whose, kind], "page 1 of latest", got[kind], 20, 10)
