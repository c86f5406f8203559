"""For you and Top on a large site, against the first page of the latest posts."""

from functools import partial

from tests.bench.load import in_turns
from tests.bench.popularity import milliseconds
from tests.bench.report import Row
from tests.bench.site import with_token
from tests.stack import wait_for

FOLLOWER, CASUAL, REGULAR = 1, 4, 5
PAGES_SEEN = 5

LIKES = """
INSERT INTO engagement_like (user_id, post_id)
SELECT %s, %s - n * 37 FROM generate_series(1, 200) n ON CONFLICT DO NOTHING
"""
RANKED = """
SELECT NOT EXISTS (TABLE ranking_stalestanding)
   AND EXISTS (SELECT FROM ranking_shortlist WHERE computed_at > %s)
"""


def read_pages(site, reader):
    """Have the reader view the first pages of their list, which it must then look past."""
    for _ in range(PAGES_SEEN):
        cards = site.request("GET", "/api/v1/for-you/", headers=with_token(reader)).json()[
            "results"
        ]
        seen = {"posts": [card["id"] for card in cards]}
        assert (
            site.request("POST", "/api/v1/views/", seen, headers=with_token(reader)).status == 200
        )


def measure(site, options):
    for reader in FOLLOWER, REGULAR:
        site.db.execute(LIKES, [reader, site.posts])
    wait_for(partial(site.value, RANKED, site.value("SELECT now()")), 1800, "the rankings")
    site.db.execute("VACUUM ANALYZE ranking_standing")
    read_pages(site, REGULAR)
    for _ in range(20):  # Each worker loads the index for its first.
        site.request("GET", f"/api/v1/posts/{site.posts}/related/")

    cases = {
        "For you, for a member with few likes": ("for-you/", CASUAL, 10),
        f"For you, after 200 likes and {PAGES_SEEN} pages seen": ("for-you/", REGULAR, 10),
        "For you, after 200 likes and 2,000 follows": ("for-you/", FOLLOWER, 10),
        "Top of the day": ("top/?period=day", CASUAL, 2),
        "Top of all time, by views": ("top/?period=all&by=views", CASUAL, 2),
        "Top of an author's year": ("top/?period=year&author=reader1", CASUAL, 2),
        "Related posts": (f"posts/{site.posts}/related/", CASUAL, 2),
    }
    timers = {
        name: partial(milliseconds, site, f"/api/v1/{path}", reader=reader)
        for name, (path, reader, _) in (cases | {"latest": ("posts/", CASUAL, 1)}).items()
    }
    got = in_turns(timers, options)
    for name, (*_, most) in cases.items():
        yield Row(name, "ms", got[name], "page 1 of latest", got["latest"], most, most * 0.75)
