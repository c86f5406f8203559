"""The pages and endpoints that only read."""

from tests.bench.survey.client import Client
from tests.bench.survey.run import TIMES

METRICS_TOKEN = "only for the survey"

# Read by account 1, which follows the most, wrote the most, and wrote the viral post.
PAGES = [
    "/",
    "/following/",
    "/following/people/",
    "/followers/",
    "/liked/",
    "/tags/bread/",
    "/trending/",
    "/for-you/",
    "/top/",
    "/notifications/",
    "/stats/",
    "/sitemap.xml",
    "/sitemap-pages.xml",
    "/sitemap-posts-0.xml",
    "/sitemap-users-0.xml",
    "/search/?q=bread+that+will+not+rise",
    "/users/reader1/",
    "/users/reader2/replies/",
    "/posts/{id}/",
    "/posts/{id}/stats/",
    "/posts/{id}/likes/",
    "/posts/held/",
    "/settings/muted/",
    "/settings/notifications/",
    "/feed.atom",
    "/users/reader1/feed.atom",
    "/tags/bread/feed.atom",
    "/healthz",
    "/how-we-count/",
    "/robots.txt",
    "/embed.js",
    "/site/accent-0b7285.css",
    "/reset/sent/",
    "/api/v1/posts/",
    "/api/v1/posts/?author=reader1",
    "/api/v1/posts/?external_id=7",
    "/api/v1/posts/?tag=bread",
    "/api/v1/following/",
    "/api/v1/followers/",
    "/api/v1/muted/",
    "/api/v1/liked/",
    "/api/v1/trending/",
    "/api/v1/for-you/",
    "/api/v1/top/",
    "/api/v1/me/stats/",
    "/api/v1/notifications/",
    "/api/v1/users/reader1/",
    "/api/v1/users/?q=reader",
    "/api/v1/search/?q=bread+that+will+not+rise",
    "/api/v1/counts/?posts={ids}",
    "/api/v1/posts/{id}/",
    "/api/v1/posts/{id}/stats/",
    "/api/v1/posts/{id}/likes/",
    "/api/v1/posts/{id}/related/",
    "/api/v1/posts/{id}/replies/",
    "/api/schema/",
    "/api/docs/",
]


def measure(run):
    site, reader = run.site, Client(run, 1)
    [staff] = run.new_members(1, staff=True)
    hundred = ",".join(str(site.posts - back) for back in range(100))
    run.settle()
    for path in PAGES:
        for _ in range(TIMES):
            reader.send(f"GET {path}", id=site.viral, ids=hundred)
    for _ in range(TIMES):
        staff.send("GET /api/v1/site/stats/")
        reader.send("GET /metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"})
        reader.press("GET /favicon.ico", to=r"/static/.*")
        reader.press("GET /api/v1/posts", status=308, to="/api/v1/posts/")
