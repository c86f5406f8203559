"""What search engines should read: the site's pages, its posts, and their authors' profiles.

A part is a range of ids, so each costs the same. Django's sitemaps count the table, and page by
offset.
"""

from collections.abc import Iterable
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import path, re_path, reverse
from django.views.decorators.http import require_safe

from engagement import visibility
from engagement.storage import batches, sql
from feed.http.links import origin
from feed.site import current

IDS_PER_PART = 5_000
# The protocol allows an index 50,000 parts.
MAX_PARTS = 24_000

PUBLIC = f"{visibility.READABLE} AND {visibility.NOT_A_REPLY}"
IN_PART = "id >= %(first)s::bigint AND id < %(first)s::bigint + %(ids)s"


class Section(NamedTuple):
    table: str
    # Selects each path and the time of its last change. `reverse` is too slow for so many.
    entries: str


SECTIONS = {
    "posts": Section(
        "feed_post",
        f"""SELECT '/posts/' || id || '/', coalesce(edited_at, created_at)
        FROM feed_post post WHERE {IN_PART} AND {PUBLIC} ORDER BY id""",
    ),
    # An account that has posted nothing is left out, so signing up buys no link.
    "users": Section(
        "feed_user",
        f"""SELECT '/users/' || username || '/', last.created_at FROM feed_user account, LATERAL (
            SELECT created_at FROM feed_post post WHERE author_id = account.id AND {PUBLIC}
            ORDER BY created_at DESC LIMIT 1
        ) last WHERE {IN_PART} AND is_active AND NOT unlisted ORDER BY id""",
    ),
}


# The parts that have a row of the community's, from the last, at one index probe each.
PARTS = f"""
WITH RECURSIVE parts (number) AS (
    SELECT max(id) / %(ids)s FROM {{table}} WHERE NOT unlisted
    UNION ALL
    SELECT (SELECT max(id) FROM {{table}} WHERE NOT unlisted AND id < number * %(ids)s) / %(ids)s
    FROM parts WHERE number > 0
)
SELECT number FROM parts WHERE number IS NOT NULL LIMIT {MAX_PARTS}
"""


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    paths = [reverse("sitemap_pages")]
    for name, section in SECTIONS.items():
        with batches.by_index():
            parts = sql.rows(PARTS.format(table=section.table), {"ids": IDS_PER_PART})
        paths += [f"/sitemap-{name}-{number}.xml" for (number,) in reversed(parts)]
    return _xml(request, "sitemapindex", "sitemap", [(each, None) for each in paths])


@require_safe
def pages(request: HttpRequest) -> HttpResponse:
    names = ["latest", "trending", *current.site().pages, "counting"]
    return _xml(request, "urlset", "url", [(reverse(name), None) for name in names])


@require_safe
def part(request: HttpRequest, section: str, number: str) -> HttpResponse:
    bounds = {"first": int(number) * IDS_PER_PART, "ids": IDS_PER_PART}
    with batches.by_index():
        entries = sql.rows(SECTIONS[section].entries, bounds)
    return _xml(request, "urlset", "url", entries)


def _xml(request: HttpRequest, root: str, tag: str, entries: Iterable[object]) -> HttpResponse:
    context = {"root": root, "tag": tag, "entries": entries, "origin": origin(request)}
    return HttpResponse(render_to_string("site/sitemap.xml", context), "application/xml")


urlpatterns = [
    path("sitemap.xml", index, name="sitemap"),
    path("sitemap-pages.xml", pages, name="sitemap_pages"),
    re_path(
        r"^sitemap-(?P<section>posts|users)-(?P<number>[0-9]{1,12})\.xml\Z",
        part,
        name="sitemap_part",
    ),
]
