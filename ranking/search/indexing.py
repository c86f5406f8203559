"""Embeds the posts that the triggers queue. Any number of processes may work at once."""

import time
from collections.abc import Iterable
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
INSERT INTO ranking_queuedpost (post_id)
SELECT id FROM feed_post post
WHERE deleted_at IS NULL
  AND NOT EXISTS (SELECT FROM ranking_embedding WHERE post_id = post.id AND model = %(model)s)
  AND NOT EXISTS (SELECT FROM ranking_queuedpost WHERE post_id = post.id)
ORDER BY id
"""


UNWORDED = """
INSERT INTO ranking_wording (post_id, words)
SELECT id, ranking_post_words(title, body) FROM feed_post post
WHERE NOT EXISTS (SELECT FROM ranking_wording WHERE post_id = post.id) ON CONFLICT DO NOTHING
"""


def queue_lacking() -> None:
    """Queue every post without an embedding by the present model. This reads all posts.

    It also indexes the words of any that were loaded with triggers off.
    """
    sql.rows(UNWORDED)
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
# The latest first, so that a new post does not wait behind an import.
CLAIM = f"""
SELECT queued.id, post.id, title, body, {TEXT_HASH}
FROM (
    SELECT * FROM ranking_queuedpost ORDER BY id DESC LIMIT {BATCH_POSTS} FOR UPDATE SKIP LOCKED
) queued LEFT JOIN feed_post post ON post.id = post_id
ORDER BY queued.id DESC
"""


@transaction.atomic
def embed_batch(encoder: "Encoder") -> int:
    """Take some posts off the queue, and return how many: 0 if none is free to take."""
    deadline = time.monotonic() + BATCH_SECONDS
    taken, posts = [], {}
    for entry, post_id, title, body, text_hash in sql.rows(CLAIM):
        taken.append(entry)
        if post_id is not None and post_id not in posts:
            posts[post_id] = Embedded(post_id, text_hash, encoder.post(title, body))
        if time.monotonic() > deadline:
            break
    if posts:
        store(posts.values())
    QueuedPost.objects.filter(pk__in=taken).delete()
    return len(taken)


# A post that was edited since it was read is left to the queue entry that the edit added.
# Posts are locked before their embeddings, in the order that a deletion takes them.
UNCHANGED = f"""
SELECT id FROM unnest(%(posts)s::bigint[], %(hashes)s::text[]) read (id, hash)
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
    unchanged = {post_id: by_id[post_id].vectors for (post_id,) in sql.rows(UNCHANGED, read)}
    Embedding.objects.filter(post_id__in=unchanged).delete()
    Embedding.objects.bulk_create(
        Embedding(
            post_id=post_id,
            model=settings.SEARCH_MODEL,
            signatures=vectors.signatures(passages),
            vectors=vectors.pack(passages),
        )
        for post_id, passages in unchanged.items()
    )
