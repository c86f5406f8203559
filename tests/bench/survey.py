"""Every page, endpoint and command, one at a time, so that a small and a large site compare."""

import statistics
import tempfile
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from json import dumps
from pathlib import Path

from tests.bench import report
from tests.bench.load import timed
from tests.bench.site import with_session, with_token

TIMES = 31

# Read by account 1, which follows the most, wrote the most, and wrote the viral post.
PAGES = [
    "/",
    "/following/",
    "/following/people/",
    "/liked/",
    "/trending/",
    "/for-you/",
    "/top/",
    "/notifications/",
    "/stats/",
    "/sitemap.xml",
    "/search/?q=bread+that+will+not+rise",
    "/users/reader1/",
    "/posts/{viral}/",
    "/posts/{viral}/stats/",
    "/posts/{viral}/likes/",
    "/posts/new/",
    "/settings/",
    "/feed.atom",
    "/healthz",
    "/api/v1/posts/",
    "/api/v1/posts/?author=reader1",
    "/api/v1/posts/?external_id=7",
    "/api/v1/following/",
    "/api/v1/liked/",
    "/api/v1/trending/",
    "/api/v1/for-you/",
    "/api/v1/top/",
    "/api/v1/me/stats/",
    "/api/v1/notifications/",
    "/api/v1/users/reader1/",
    "/api/v1/users/?q=reader",
    "/api/v1/search/?q=bread+that+will+not+rise",
    "/api/v1/counts/?posts={hundred}",
    "/api/v1/posts/{viral}/",
    "/api/v1/posts/{viral}/stats/",
    "/api/v1/posts/{viral}/likes/",
    "/api/v1/posts/{viral}/related/",
    "/api/v1/posts/{viral}/replies/",
    "/api/schema/",
]
# Each time by another account, on a post of its own.
WRITES = [
    ("POST", "/api/v1/posts/", lambda n: {"title": "A new post", "body": f"Number {n}"}),
    ("PATCH", "/api/v1/posts/{own}/", lambda n: {"body": f"Edited by {n}"}),
    ("POST", "/api/v1/posts/{viral}/report/", lambda n: {"reason": "A test of reporting"}),
    ("POST", "/api/v1/users/reader1/follow/", lambda n: None),
    ("DELETE", "/api/v1/users/reader1/follow/", lambda n: None),
    ("DELETE", "/api/v1/posts/{own}/", lambda n: None),
]


def measure(site):
    """{what: median milliseconds}."""
    hundred = ",".join(str(site.posts - back) for back in range(100))
    names = {"viral": site.viral, "hundred": hundred}
    labels = {"viral": "ID", "own": "ID", "hundred": "…"}
    own = {reader: site.new_posts(1, author=reader)[0] for reader in range(2, 2 + TIMES)}
    times = {}
    with closing(HTTPConnection("127.0.0.1", site.port)) as connection:

        def send(method, path, headers, data=None):
            headers |= {"Content-Type": "application/json"} if data else {}
            connection.request(method, path, data and dumps(data), headers)
            response = connection.getresponse()
            assert response.status < 300, (path, response.status, response.read())
            response.read()

        for path in PAGES:
            sign_in = with_token if path.startswith("/api/") else with_session
            read = partial(send, "GET", path.format(**names), sign_in(1))
            times[f"GET {path.format(**labels)}"] = [timed(read) for _ in range(TIMES)]
        for method, path, data in WRITES:
            times[f"{method} {path.format(**labels)}"] = [
                timed(partial(send, method, path.format(**names, own=post), with_token(n), data(n)))
                for n, post in own.items()
            ]

    with tempfile.TemporaryDirectory() as folder:
        for label, *arguments in (
            ["token USERNAME", "token", "reader1"],
            ["reconcile --post ID", "reconcile", "--post", site.viral],
            ["reconcile", "reconcile"],
            ["index_posts", "index_posts"],
            ["export_data", "export_data", Path(folder, "export")],
            ["backup", "backup", Path(folder, "backup")],
        ):
            times[label] = [timed(partial(site.manage, *arguments))]
    return {label: 1000 * statistics.median(seconds) for label, seconds in times.items()}


def table(small, large):
    rows = [
        [f"`{name}`", *(f"{ms:,.{1 if ms < 100 else 0}f}" for ms in (small[name], large[name]))]
        for name in small
    ]
    return report.table(["Milliseconds", "1,000 posts", "1,000,000 posts"], rows)
