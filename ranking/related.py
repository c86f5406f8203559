"""Related posts: those closest in meaning to a post, or else the most liked with its tags.

Each process remembers a post's search for a minute, so a crowd on its page costs one search. What
the reader may see is checked on every request.
"""

import functools
import itertools
import time

from engagement import visibility
from engagement.storage import pagination, sql
from engagement.visibility import PostUnavailable
from ranking import paging, top

PLACES = 20
# Unrelated posts seldom reach it.
MIN_COSINE = 0.35
TAGS_READ = 3
KEPT_SECONDS = 60
POSTS_KEPT = 2_000

# An edit replaces the embedding, so its id tells when a search is out of date.
SUBJECT = """
SELECT array_to_string(tags, ' '), (SELECT id FROM ranking_embedding WHERE post_id = post.id)
FROM feed_post post WHERE id = %(post)s::bigint AND ({readable}) IS TRUE
"""
LISTED = "SELECT post_id FROM unnest((SELECT %(posts)s::bigint[])) post_id WHERE {listed}"


def page(
    post_id: int,
    *,
    source: str | None = None,
    reader_id: int | None = None,
    cursor: str | None = None,
    limit: int = pagination.PAGE_SIZE,
) -> pagination.Page:
    """The closest first, and no replies. Raises `PostUnavailable` or `ValidationError`."""
    shown = paging.shown(cursor, PLACES)
    statement = SUBJECT.format(readable=visibility.readable(source))
    for tags, embedding_id in sql.prepared(statement, {"post": post_id, "source": source}):
        # Offset by the id, so that a process does not forget all its searches at once.
        minute = int(time.monotonic() + post_id) // KEPT_SECONDS
        found = _search(post_id, source, tags, embedding_id, minute)
        ids = _listed([pk for pk in found if pk not in shown], source, reader_id)
        return paging.page(ids, shown, limit, PLACES)
    raise PostUnavailable


@functools.lru_cache(maxsize=POSTS_KEPT)
def _search(
    post_id: int, source: str | None, tags: str, embedding_id: int | None, minute: int
) -> list[int]:
    found = _by_meaning(post_id, source) if embedding_id else []
    if len(found) < PLACES:
        tagged = [
            top.page(period="all", tag=tag, source=source, limit=PLACES).ids
            for tag in tags.split()[:TAGS_READ]
        ]
        found += filter(None, itertools.chain(*itertools.zip_longest(*tagged)))
    return [pk for pk in dict.fromkeys(found) if pk != post_id][:PLACES]


def _by_meaning(post_id: int, source: str | None) -> list[int]:
    # Imported here, so that a site without the model does without numpy.
    from ranking import meaning
    from ranking.search import matching, vectors

    if not (size := meaning.dimensions()) or not (vector := meaning.of([post_id], size)[0]).any():
        return []
    nearest = _listed(matching.nearest_listed(vector, None, source), source, None)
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
