"""A page of a very large thread, against one of a small thread."""

from functools import partial

from tests.bench.load import in_turns
from tests.bench.popularity import milliseconds
from tests.bench.report import Row
from tests.bench.site import READERS, with_token

LARGE, SMALL = 100_000, 20
DEEP_PAGE = 200
TEXT = "A reply of about the usual length, which says something and then stops."

# Half answer the post. Each of the others answers one of those.
REPLIES = f"""
INSERT INTO feed_post (author_id, parent_id, body, html)
SELECT 1 + floor(random() * {READERS}), parent_id, '{TEXT}', '<p dir="auto">{TEXT}</p>'
FROM unnest(%s::bigint[]) parent_id RETURNING id
"""
LIKES = """
INSERT INTO engagement_like (user_id, post_id)
SELECT generate_series(1, post_id %% 4), post_id FROM unnest(%s::bigint[]) post_id
"""


def thread(site, size):
    [root] = site.new_posts(1)
    with site.db.transaction():
        direct = [pk for (pk,) in site.db.execute(REPLIES, [[root] * (size // 2)])]
        site.db.execute(REPLIES, [direct])
        site.db.execute(LIKES, [direct])
        site.db.execute("DELETE FROM ranking_queuedpost")
    return root


def measure(site, options):
    large, small = thread(site, LARGE), thread(site, SMALL)
    site.settle()
    site.db.execute("VACUUM ANALYZE")
    deep = f"/api/v1/posts/{large}/replies/?sort=best"
    for _ in range(DEEP_PAGE - 1):
        deep = (
            site.request("GET", deep, headers=with_token(1)).json()["next"].removeprefix(site.url)
        )
    for name, pattern, path in (
        ("Thread page", "/posts/{}/", None),
        ("Thread page, best first", "/posts/{}/?sort=best", None),
        ("Thread API", "/api/v1/posts/{}/replies/", None),
        (f"Thread API, page {DEEP_PAGE} of best", "/api/v1/posts/{}/replies/?sort=best", deep),
    ):
        paths = {LARGE: path or pattern.format(large), SMALL: pattern.format(small)}
        got = in_turns({size: partial(milliseconds, site, paths[size]) for size in paths}, options)
        yield Row(f"{name}, at {LARGE:,} replies", "ms", got[LARGE], "at 20", got[SMALL], 1.5, 1.1)
