"""What another site's backend and its pages call, and the links to an imported site."""

import secrets

from tests.bench.site import sentences
from tests.bench.survey.client import Client
from tests.bench.survey.run import TIMES

NAME, ORIGIN = "survey", "https://blog.example"
API = "/api/v1/sources/{name}"
READS = [
    "counts/?item={id}",
    "trending/",
    "top/",
    "for-you/?reader={id}",
    "search/?q=bread+that+will+not+rise",
    "related/?item={id}",
    "stats/",
]
AS_IMPORTED = "UPDATE {} SET source_id = %s, external_id = %s WHERE id = %s"


def measure(run):
    printed = run.site.manage("source", NAME, "--origin", ORIGIN, "--guest-likes", "--new-key")
    backend = caller(run, {"Authorization": f"Bearer {printed.split()[-1]}"})
    # Each id names an item, and also a reader.
    ids = [secrets.token_hex(8) for _ in range(TIMES)]
    for n, (one, title) in enumerate(zip(ids, sentences(), strict=False)):
        backend("POST", "items/", {"items": [{"id": one, "title": title}]}, says={"created": 1})
        like = {"type": "like", "reader": one, "item": ids[n % 5]}
        backend("POST", "events/", {"events": [like]}, says={"rejected": []})
        visit(run, one, guest_key=f"{n:020}")
    run.settle()
    for path in READS:
        for _ in range(TIMES):
            backend("GET", path, id=ids[0])
    for one in ids:
        backend("DELETE", "readers/?id={id}", status=204, id=one)
        backend("DELETE", "items/?id={id}", status=204, id=one)
    for table in ("feed_user", "feed_post"):
        left = f"{table} WHERE source_id = %s AND external_id = ANY(%s) AND deleted_at IS NULL"
        assert not run.has(left, NAME, ids)
    follow_old_links(run)


def caller(run, headers):
    client = Client(run)

    def call(method, path, data=None, **options):
        client.send(f"{method} {API}/{path}", data, headers=headers, name=NAME, **options)

    return call


def visit(run, item, guest_key):
    """What embed.js sends for a guest. Every run has the same guests, whose accounts stay."""
    page = caller(run, {"Origin": ORIGIN, "Authorization": f"Guest {guest_key}"})
    page("POST", "views/?item={id}", says={"recorded": 1}, id=item)
    page("OPTIONS", "like/?item={id}", status=204, id=item)
    for method in ("POST", "DELETE"):
        page(method, "like/?item={id}", says={"changed": True}, id=item)
    page("GET", "counts/?item={id} (from a page)", has=item, id=item)


def follow_old_links(run):
    [member] = run.new_members(1)
    [post] = run.site.new_posts(1, author=member.account)
    for table, row in (("feed_user", member.account), ("feed_post", post)):
        run.site.db.execute(AS_IMPORTED.format(table), [NAME, member.name, row])
    for kind, now in (("users", member.name), ("posts", post)):
        for _ in range(TIMES):
            route = f"GET /from/{{name}}/{kind}/{{id}}/"
            member.press(route, status=301, to=f"/{kind}/{now}/", name=NAME, id=member.name)
