"""Related posts: those closest in meaning to a post, or else the most liked with its tags.

Each process remembers its searches, so a crowd on a post's page costs one. What the reader may see
is checked on every request.
"""

import itertools
import threading
import time
from typing import NamedTuple

from django.db import connection

from engagement import visibility
from engagement.storage import pagination, sql
from engagement.visibility import PostUnavailable
from ranking import paging, top

PLACES = 20
# Unrelated posts seldom reach it.
MIN_COSINE = 0.35
TAGS_READ = 3
KEPT_SECONDS = 60
POSTS_KEPT = 5_000
# On a large site a search costs many times what a post's page does. So pages may spend this share
# of a process's time on searches, and this many seconds at once, and wait this long for their turn.
SHARE, BURST_SECONDS, PATIENCE_SECONDS = 0.1, 2, 0.05

# An edit replaces the embedding, so its id tells when a search is out of date.
SUBJECT = """
SELECT array_to_string(tags, ' '), (SELECT id FROM ranking_embedding WHERE post_id = post.id)
FROM feed_post post WHERE id = %(post)s::bigint AND ({readable}) IS TRUE
"""
LISTED = "SELECT post_id FROM unnest((SELECT %(posts)s::bigint[])) post_id WHERE {listed}"


class Subject(NamedTuple):
    post_id: int
    source: str | None
    tags: str
    embedding_id: int | None


class Searches:
    """What this process has found, and what it has spent on that."""

    def __init__(self) -> None:
        self.found: dict[Subject, tuple[float, list[int]]] = {}  # With when it is out of date.
        self.paid_off_at = 0.0
        self.turn = threading.Lock()

    def get(self, subject: Subject, *, optional: bool) -> list[int]:
        until, ids = self.found.get(subject, (0, []))
        now = time.monotonic()
        if now < until or (optional and self.paid_off_at > now + BURST_SECONDS / SHARE):
            return ids
        slow = optional and subject.embedding_id and _must_load_index(subject.source)
        if not self.turn.acquire(timeout=PATIENCE_SECONDS if optional else -1):
            return ids
        if slow:
            threading.Thread(target=self._renew_unawaited, args=[subject], daemon=True).start()
            return ids
        try:
            return self._renew(subject)
        finally:
            self.turn.release()

    def _renew_unawaited(self, subject: Subject) -> None:
        try:
            self._renew(subject)
        finally:
            self.turn.release()
            connection.close()

    def _renew(self, subject: Subject) -> list[int]:
        until, ids = self.found.get(subject, (0, []))
        if time.monotonic() < until:  # Another thread was first.
            return ids
        began = time.thread_time()
        ids = _search(*subject)
        now = time.monotonic()
        self.paid_off_at = max(self.paid_off_at, now) + (time.thread_time() - began) / SHARE
        self.found.pop(subject, None)
        self.found[subject] = now + KEPT_SECONDS, ids
        if len(self.found) > POSTS_KEPT:
            del self.found[next(iter(self.found))]
        return ids


_searches = Searches()


def page(
    post_id: int,
    *,
    source: str | None = None,
    reader_id: int | None = None,
    optional: bool = False,
    cursor: str | None = None,
    limit: int = pagination.PAGE_SIZE,
) -> pagination.Page:
    """The closest first, and no replies. Raises `PostUnavailable` or `ValidationError`.

    If they are `optional`, a busy process answers with an older search, or with none.
    """
    shown = paging.shown(cursor, PLACES)
    statement = SUBJECT.format(readable=visibility.readable(source))
    for tags, embedding_id in sql.prepared(statement, {"post": post_id, "source": source}):
        found = _searches.get(Subject(post_id, source, tags, embedding_id), optional=optional)
        ids = _listed([pk for pk in found if pk not in shown], source, reader_id)
        return paging.page(ids, shown, limit, PLACES)
    raise PostUnavailable


def _search(post_id: int, source: str | None, tags: str, embedding_id: int | None) -> list[int]:
    found = _by_meaning(post_id, source) if embedding_id else []
    if len(found) < PLACES:
        tagged = [
            top.page(period="all", tag=tag, source=source, limit=PLACES).ids
            for tag in tags.split()[:TAGS_READ]
        ]
        found += filter(None, itertools.chain(*itertools.zip_longest(*tagged)))
    return [pk for pk in dict.fromkeys(found) if pk != post_id][:PLACES]


def _must_load_index(source: str | None) -> bool:
    """On a large site, a process's first search takes seconds."""
    from ranking.search import signatures

    return signatures.is_far_behind(source)


def _by_meaning(post_id: int, source: str | None) -> list[int]:
    # Imported here, so that a site without the model does without numpy.
    from ranking import meaning
    from ranking.search import matching, vectors

    size = meaning.understood([post_id]) and meaning.dimensions()
    if not size or not (vector := meaning.of([post_id], size)[0]).any():
        return []
    nearest = matching.nearest_listed(vector, None, source)
    nearest = _listed([*meaning.understood(nearest)], source, None)
    cosines = vectors.dot(meaning.of(nearest, size), vector).tolist()
    closest = sorted(zip(cosines, nearest, strict=True), reverse=True)
    return [pk for cosine, pk in closest if cosine >= MIN_COSINE and pk != post_id]


def _listed(post_ids: list[int], source: str | None, reader_id: int | None) -> list[int]:
    if not post_ids:
        return []
    listed = f"{visibility.listed(source)} AND {visibility.NOT_A_REPLY}"
    statement = LISTED.format(listed=visibility.by_id(listed, "post_id"))
    parameters = {"posts": sql.array(post_ids), "source": source, "reader": reader_id or 0}
    return [post_id for (post_id,) in sql.prepared(statement, parameters)]
