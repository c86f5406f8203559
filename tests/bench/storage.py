"""What a view costs on disk, once a site has grown through a long-tailed year."""

import json

from tests.bench import report
from tests.stack import Stack

VIEWS, POSTS = 200_000, 4_000
# By TALLYFEED_KEEP_VIEW_DAYS, the most bytes that a view may take.
MUST = {None: 180, 30: 40, 14: 40}
GROW = "from tests.bench import year; year.grow(views={}, posts={}, keep_view_days={})"
PARTS = {
    "View rows": "engagement_view",
    "View sums": "engagement_viewsums",
    "Hourly totals": "engagement_hourlytotal",
    "Daily totals": "engagement_dailytotals",
    "Totals": "engagement_total",
}


def grown(keep_view_days, views, posts):
    with Stack(env={"TALLYFEED_WEB_WORKERS": "1"}) as site, site.down("worker", "beat"):
        script = GROW.format(views, posts, keep_view_days)
        return json.loads(site.manage("shell", "--verbosity=0", "--command", script, timeout=3600))


def table(views=VIEWS, posts=POSTS):
    columns = []
    for keep, must in MUST.items():
        site = grown(keep, views, posts)
        added = {name: size - site["before"][name] for name, size in site["after"].items()}
        parts = [added[name] for name in PARTS.values()]
        sizes = [*parts, sum(added.values()) - sum(parts), sum(added.values())]
        cells = [f"{size / views:.1f}" for size in sizes]
        columns.append([*cells, must, f"{sum(site['before'].values()) / views:.1f}"])
    names = [*PARTS, "Every other table", "All", "Must be at most", "The posts, before any view"]
    heading = (
        f"Bytes a view: {views:,} views of {posts:,} posts, {site['alone']:.0%} of them the only "
        "one of their post and day"
    )
    headings = [heading, "Default", "Rows kept for 30 days", "For 14 days"]
    return report.table(headings, zip(names, *columns, strict=True))
