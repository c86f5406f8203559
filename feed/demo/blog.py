"""A small blog that counts here as any other site would, through /embed.js."""

from feed.sources import items, sources

SOURCE = "demo-blog"
ENTRIES = [
    {
        "id": "two-lines",
        "title": "Two lines of HTML",
        "body": "This page is plain HTML. One script tag loads the element, and each entry ends"
        " with one. Press a heart: you need no account, and no cookie is set.",
    },
    {
        "id": "second-window",
        "title": "Open a second window",
        "body": "A private window is another guest. Like an entry there, and the number here"
        " follows in a few seconds. All the counts on this page share one request.",
    },
    {
        "id": "reloading",
        "title": "Reloading adds nothing",
        "body": "An entry gains a view once it has been on your screen for a second, and then no"
        " more from you that day. Crawlers are not counted.",
    },
]


def create() -> None:
    """It lists no origin, since this site's own pages are always allowed."""
    sources.configure(SOURCE, guest_likes=True)
    items.save(SOURCE, ENTRIES)
