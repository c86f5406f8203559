"""Embeds the posts that the triggers queue. Any number of processes may work at once."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from django.conf import settings
from django.db import transaction

from engagement.storage import sql
from ranking.models import Embedding, QueuedPost
from ranking.search import embeddings

if TYPE_CHECKING:
    import numpy as np

    from ranking.search.encoder import Encoder

BATCH_POSTS = 200
# A batch is one transaction, so this is also the most work that an interruption loses.
BATCH_SECONDS = 0.5
# How many posts' texts are fetched together. A batch of long posts ends after a few.
FETCH_POSTS = 20
# How many authors' last turns a process remembers.
TURNS_KEPT = 10_000

_last_turns: dict[int, float] = {}  # By author, the oldest first.


class Entry(NamedTuple):
    id: int
    post_id: int
    author_id: int


class Embedded(NamedTuple):
    post_id: int
    text_hash: str  # Of the text that was read, as TEXT_HASH gives it.
    vectors: "np.ndarray"


def waiting() -> int:
    """How many posts are queued. One that was edited while it waited counts again."""
    return QueuedPost.objects.count()


def work(seconds: float) -> None:
    """Embed for about this long, or until nothing waits. Does nothing without the model."""
    deadline = time.monotonic() + seconds
    while embeddings.available() and time.monotonic() < deadline:
        # Through the index: `exists` would read all the empty pages that an import leaves.
        if not QueuedPost.objects.last() and not _queue_outdated():
            return
        encoder = embeddings.encoder()
        if encoder is None or not embed_batch(encoder):
            return


LACKING = """
INSERT INTO ranking_queuedpost (post_id, author_id)
SELECT id, author_id FROM feed_post post
WHERE deleted_at IS NULL
  AND NOT EXISTS (SELECT FROM ranking_embedding WHERE post_id = post.id AND model = %(model)s)
  AND NOT EXISTS (SELECT FROM ranking_queuedpost WHERE post_id = post.id)
ORDER BY id
"""


def queue_lacking() -> None:
    """Queue every post without an embedding by the present model. This reads all posts."""
    sql.rows(LACKING, {"model": settings.SEARCH_MODEL})


# The index answers `<` and `>` at once, where `<>` would read the table.
OUTDATED = """
INSERT INTO ranking_queuedpost (post_id)
(SELECT post_id FROM ranking_embedding WHERE model < %(model)s ORDER BY model LIMIT %(batch)s)
UNION ALL
(SELECT post_id FROM ranking_embedding WHERE model > %(model)s ORDER BY model LIMIT %(batch)s)
RETURNING true
"""


def _queue_outdated() -> bool:
    return bool(sql.rows(OUTDATED, {"model": settings.SEARCH_MODEL, "batch": BATCH_POSTS}))


TEXT_HASH = "md5(title || chr(10) || body)"
# The latest entries, so that a new post does not wait behind an import, and one entry each of other
# authors, so that nobody's flood keeps theirs out of reach.
CLAIM = f"""
WITH RECURSIVE authors AS (
    (SELECT author_id, id FROM ranking_queuedpost ORDER BY author_id DESC, id DESC LIMIT 1)
    UNION ALL
    SELECT next.* FROM authors, LATERAL (
        SELECT author_id, id FROM ranking_queuedpost WHERE author_id < authors.author_id
        ORDER BY author_id DESC, id DESC LIMIT 1
    ) next
), latest AS (
    SELECT id, post_id, author_id FROM ranking_queuedpost
    ORDER BY id DESC LIMIT {BATCH_POSTS} FOR UPDATE SKIP LOCKED
), one_each AS (
    SELECT id, post_id, author_id FROM ranking_queuedpost
    WHERE id = ANY(ARRAY(SELECT id FROM authors LIMIT {BATCH_POSTS})) FOR UPDATE SKIP LOCKED
)
TABLE latest UNION TABLE one_each ORDER BY id DESC
"""
TEXTS = f"SELECT id, title, body, {TEXT_HASH} FROM feed_post WHERE id = ANY(%(posts)s::bigint[])"


@transaction.atomic
def embed_batch(encoder: "Encoder") -> int:
    """Take some posts off the queue, and return how many: 0 if none is free to take."""
    deadline = time.monotonic() + BATCH_SECONDS
    taken, posts = [], {}
    for entry, text in _with_texts(_in_turns([Entry(*row) for row in sql.rows(CLAIM)])):
        taken.append(entry.id)
        if text and entry.post_id not in posts:
            title, body, text_hash = text
            posts[entry.post_id] = Embedded(entry.post_id, text_hash, encoder.post(title, body))
            _record_turn(entry.author_id)
        if time.monotonic() > deadline:
            break
    if posts:
        store(posts.values())
    QueuedPost.objects.filter(pk__in=taken).delete()
    return len(taken)


def _in_turns(latest_first: list[Entry]) -> list[Entry]:
    """One post of each author, then a second, and so on. Who had a turn last goes last."""
    rounds: Counter[int] = Counter()
    places = {}
    for entry in latest_first:
        rounds[entry.author_id] += 1
        places[entry] = rounds[entry.author_id], _last_turns.get(entry.author_id, 0)
    return sorted(latest_first, key=places.__getitem__)


def _record_turn(author_id: int) -> None:
    _last_turns.pop(author_id, None)
    _last_turns[author_id] = time.monotonic()
    if len(_last_turns) > TURNS_KEPT:
        del _last_turns[next(iter(_last_turns))]


def _with_texts(entries: list[Entry]) -> Iterator[tuple[Entry, list[str] | None]]:
    """Each entry with its post's title, body and hash, or with None if the post is gone."""
    for some in sql.split(entries, FETCH_POSTS):
        rows = sql.rows(TEXTS, {"posts": sql.array(entry.post_id for entry in some)})
        texts = {post_id: text for post_id, *text in rows}
        yield from ((entry, texts.get(entry.post_id)) for entry in some)


# A post that was edited since it was read is left to the queue entry that the edit added.
# Posts are locked before their embeddings, in the order that a deletion takes them.
UNCHANGED = f"""
SELECT id, CASE WHEN unlisted THEN source_id ELSE '' END
FROM unnest(%(posts)s::bigint[], %(hashes)s::text[]) read (id, hash)
JOIN feed_post USING (id) WHERE hash = {TEXT_HASH} ORDER BY id FOR KEY SHARE OF feed_post
"""


@transaction.atomic
def store(posts: Iterable[Embedded]) -> None:
    """Replace the embeddings of the posts whose text is still the one that was embedded."""
    # Imported here, so that an idle worker and beat do without numpy.
    from ranking.search import vectors

    by_id = {post.post_id: post for post in posts}
    # Ids must commit in order: `signatures` catches up by asking for those above its last.
    sql.lock("embeddings")
    read = {"posts": sql.array(by_id), "hashes": [post.text_hash for post in by_id.values()]}
    unchanged = dict(sql.rows(UNCHANGED, read))
    Embedding.objects.filter(post_id__in=unchanged).delete()
    Embedding.objects.bulk_create(
        Embedding(
            post_id=post_id,
            source=source,
            model=settings.SEARCH_MODEL,
            signatures=vectors.signatures(by_id[post_id].vectors),
            vectors=vectors.pack(by_id[post_id].vectors),
        )
        for post_id, source in unchanged.items()
    )
