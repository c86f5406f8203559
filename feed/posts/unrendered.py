"""Renders the posts that have no HTML: those imported, written in SQL or older than that column."""

import json
import math
import time
from collections.abc import Mapping
from typing import Any

from django.db.models import Q

from engagement.storage import batches, sql
from feed.models import Post
from feed.posts import rendering
from feed.posts.rendering import Rendered

BATCH = 200
TEXT = ("title", "body", "format", "author_id", "given_tags")


def render(*, seconds: float = math.inf, only: Q | None = None) -> int:
    """Render them, latest first, until none is left or the time is up. Returns how many.

    It notifies nobody. A post that is being changed meanwhile is left for the next call.
    """
    deadline, stored = time.monotonic() + seconds, 0
    posts = Post.objects.filter(only or Q(), html=None)
    pending = remaining = posts.order_by("-pk").values("pk", "unlisted", *TEXT)
    while True:
        with batches.by_index():
            batch = list(remaining[:BATCH])
        rendered = {}
        for post in batch:
            rendered[post["pk"]] = _render(post)
            if time.monotonic() > deadline:
                break
        if not rendered:
            return stored
        with batches.by_index():
            # Rendering held no lock. This one lets likes through, and waits for no edit.
            now = pending.filter(pk__in=rendered).select_for_update(no_key=True, skip_locked=True)
            before = {post["pk"]: post for post in batch}
            unchanged = [post["pk"] for post in now if post == before[post["pk"]]]
            _store({pk: rendered[pk] for pk in unchanged})
        stored += len(unchanged)
        if time.monotonic() > deadline:
            return stored
        remaining = pending.filter(pk__lt=min(rendered))


def _render(post: Mapping[str, Any]) -> Rendered:
    if post["unlisted"]:
        return rendering.render_item(body=post["body"], tags=post["given_tags"])
    return rendering.render(**{name: post[name] for name in TEXT})


# `bulk_update` takes longer to build its statement than the posts take to render.
STORE = """
UPDATE feed_post SET html = new.html, excerpt_html = new.excerpt_html, tags = new.tags
FROM json_to_recordset(%(posts)s) new (id bigint, html text, excerpt_html text, tags text[])
WHERE feed_post.id = new.id AND feed_post.id = ANY(%(ids)s::bigint[])
"""


def _store(posts: dict[int, Rendered]) -> None:
    rows = [{"id": pk, **rendered._asdict()} for pk, rendered in posts.items()]
    sql.rows(STORE, {"posts": json.dumps(rows, ensure_ascii=False), "ids": sql.array(posts)})
