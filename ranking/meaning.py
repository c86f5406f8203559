"""One vector for each post, to compare posts with each other. It needs no model at hand."""

from collections.abc import Sequence

import numpy as np
from django.conf import settings
from django.db import transaction

from engagement.storage import sql
from ranking import weights
from ranking.models import ModelDigest
from ranking.search import embeddings

# The title and the opening say what a post is about, and cost the same for any length of text.
PASSAGES = 2
OPENINGS = """
SELECT post_id, (
    SELECT substr(vectors, 1, %(bytes)s) FROM ranking_embedding stored
    WHERE stored.post_id = wanted.post_id AND model = %(model)s
)
FROM unnest((SELECT %(posts)s::bigint[])) wanted (post_id)
"""

_dimensions: dict[str, int] = {}  # By model.


def dimensions() -> int | None:
    """The length of the stored vectors. The first process that asks loads the model to learn it."""
    name = settings.SEARCH_MODEL
    if name not in _dimensions:
        record = ModelDigest.objects.filter(model=name).first()
        if record and not record.dimensions and (encoder := embeddings.encoder()):
            record.dimensions = encoder.dimensions
            with sql.unless_read_only(), transaction.atomic():
                record.save(update_fields=["dimensions"])
        if record and record.dimensions:
            _dimensions[name] = record.dimensions
    return _dimensions.get(name)


def of(post_ids: Sequence[int], size: int) -> np.ndarray:
    """A unit vector of `size` dimensions for each post, or zeros for one that has none yet."""
    parameters = {
        "posts": sql.array(post_ids),
        "bytes": PASSAGES * size,
        "model": settings.SEARCH_MODEL,
    }
    found = dict(sql.prepared(OPENINGS, parameters)) if post_ids else {}
    packed = b"".join((found[pk] or b"").ljust(PASSAGES * size, b"\0") for pk in post_ids)
    passages = np.frombuffer(packed, np.int8).reshape(-1, PASSAGES, size).astype(np.float32)
    return unit(unit(passages).sum(axis=1))


# Other scripts take at least two bytes a letter.
LATIN = """
SELECT id FROM feed_post, LATERAL (SELECT title || substr(body, 1, 200)) text (opening)
WHERE id = ANY((SELECT %(posts)s::bigint[])::bigint[])
  AND octet_length(opening) < 1.5 * char_length(opening)
"""


def understood(post_ids: Sequence[int]) -> set[int]:
    """Those of the posts that the model can read. To an English one, all others look alike."""
    if not post_ids or weights.search().unfamiliar_trust == 1:
        return set(post_ids)
    return {post_id for (post_id,) in sql.prepared(LATIN, {"posts": sql.array(post_ids)})}


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each vector at length one. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-6)[..., np.newaxis]
