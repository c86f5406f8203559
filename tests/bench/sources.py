"""A source's events and counts against the community's."""

import tempfile
from functools import partial
from pathlib import Path

from tests.bench import hot_paths
from tests.bench.load import http, in_turns, replay
from tests.bench.report import Row
from tests.bench.site import READERS, Site, device, with_token

ACCOUNTS = 20_000
SHOP = "/api/v1/sources/shop"

ADD_READERS = """
INSERT INTO feed_user (username, password, is_superuser, source_id, external_id, unlisted)
SELECT '~' || gen_random_uuid(), '!', false, 'shop', 'customer-' || n, true
FROM generate_series(1, %s::int) n
"""
ADD_ITEMS = """
INSERT INTO feed_post (author_id, source_id, unlisted, external_id, title, html, tags, given_tags)
SELECT id, 'shop', true, 'sku-' || nextval('pg_temp.skus'), 'A teapot', '', '{tea}', '{tea}'
FROM feed_user, generate_series(1, %s) WHERE source_id = 'shop' AND external_id IS NULL
RETURNING id, external_id
"""


def new_items(site, count):
    """{post id: item id}. As with `Site.new_posts`, they are not embedded."""
    with site.db.transaction():
        items = dict(site.db.execute(ADD_ITEMS, [count]).fetchall())
        site.db.execute("DELETE FROM ranking_queuedpost WHERE post_id = ANY(%s)", [list(items)])
    return items


def likes_per_second(site, key, seconds):
    """As `hot_paths.relayed_likes_per_second`, by the source's ids."""
    items = new_items(site, 1 + seconds * 80_000 // ACCOUNTS)

    def batch(item, first):
        names = (f"customer-{number}" for number in range(first, first + 1000))
        return {"events": [{"type": "like", "reader": name, "item": item} for name in names]}

    requests = (
        http("POST", f"{SHOP}/events/", key, batch(item, first))
        for item in items.values()
        for first in range(1, ACCOUNTS, 1000)
    )
    run = replay(site.port, requests, seconds, hot_paths.BATCH_CLIENTS)
    assert run.changed == 1000 * run.requests
    site.settle()
    in_flight = hot_paths.BATCH_CLIENTS * 1000
    rate = hot_paths.recorded(site, run, "engagement_like", list(items), in_flight)
    del site.written[-len(items) :]  # `check_counts` asks the community's `counts/` for these.
    return rate


def counts_per_second(site, key, items, seconds):
    path = f"{SHOP}/counts/?{'&'.join(f'item={item}' for item in items)}&reader=customer-"
    requests = [http("GET", f"{path}{n}", key | device(n)) for n in range(1, READERS + 1)]
    return replay(site.port, requests, seconds).per_second


def measure(options):
    with (
        tempfile.TemporaryDirectory() as scratch,
        Site(Path(scratch), posts=1_000, accounts=ACCOUNTS) as site,
    ):
        key = device(1) | {"Authorization": f"Bearer {site.manage('source', 'shop').split()[-1]}"}
        site.db.execute("CREATE TEMP SEQUENCE skus")
        site.db.execute(ADD_READERS, [ACCOUNTS])
        items = new_items(site, 20)
        site.db.execute("ANALYZE")

        reads = partial(hot_paths.reads_per_second, site)
        posts = f"/api/v1/counts/?posts={','.join(map(str, range(1, 21)))}"
        counts = {
            "source": partial(counts_per_second, site, key, items.values()),
            "community": partial(reads, [posts], with_token),
        }
        got = in_turns(counts, options)
        path = "Counts of 20 items"
        yield Row(path, "requests/s", got["source"], "of 20 posts", got["community"], 0.8, 0.8)

        events = {
            "source": partial(likes_per_second, site, key),
            "community": partial(hot_paths.relayed_likes_per_second, site),
        }
        got = in_turns(events, options)
        path = "Likes by a source's ids"
        yield Row(path, "likes/s", got["source"], "`events/`", got["community"], 0.5, 0.5)
        site.check_counts()
