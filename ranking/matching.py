"""Which posts match a query, by meaning or by words, and how well."""

from typing import Any, NamedTuple

import numpy as np
from django.conf import settings

from engagement import sql
from ranking import embeddings, signatures, vectors, weights, words

# Rescoring this many of the nearest signatures finds nearly all of the true best matches.
NEAREST = 200
# More than this much of the query's words makes a match, whatever the model thinks.
MIN_COVERAGE = 0.5
# Keeps relevance above zero, where age and likes could no longer order equal matches.
LEAST_COSINE = 0.01


class Match(NamedTuple):
    post_id: int
    created_at: float  # Seconds since the epoch.
    relevance: float
    floor: float  # The least score that its words earn it.


class Candidate(NamedTuple):
    post_id: int
    visible: bool
    has_phrases: bool
    created_at: float
    terms_held: int
    vectors: bytes | None


def matches(query: str) -> tuple[list[Match], bool]:
    """The visible matches in no order, and whether the model was there to find them."""
    weight = weights.search()
    wording = words.parse(query)
    encoder = embeddings.encoder()
    vector = encoder.query(query) if encoder else None

    by_words = {*wording.rare_held, *words.with_every_term(wording)}
    if encoder is None or vector is None:
        candidates = _read([*by_words.union(words.with_most_terms(wording))], wording)
        cosines = {}
    else:
        candidates = _with_nearest(by_words, vector, wording)
        unfamiliar = 1 - encoder.familiarity(query)
        trust = 1 - unfamiliar * (1 - weight.unfamiliar_trust)
        cosines = _cosines(vector * trust, candidates)

    enough = max(weight.min_cosine, weight.min_share_of_best * max(cosines.values(), default=0))
    found = []
    for post in filter(_may_match, candidates):
        coverage = wording.coverage(post.post_id, post.terms_held)
        by_wording = coverage > MIN_COVERAGE or bool(wording.phrases)
        floor = weight.word_floor * coverage if by_wording else 0
        cosine = cosines.get(post.post_id)
        if by_wording or (cosine is not None and cosine >= enough):
            # Until a post has a vector, its words speak for it.
            meaning = max(floor if cosine is None else cosine, LEAST_COSINE)
            relevance = meaning * (1 + weight.word_bonus * coverage)
            found.append(Match(post.post_id, post.created_at, relevance, floor))
    return found, encoder is not None


def _may_match(post: Candidate) -> bool:
    return post.visible and post.has_phrases


def _cosines(vector: np.ndarray, candidates: list[Candidate]) -> dict[int, float]:
    stored = {
        post.post_id: post.vectors for post in candidates if post.vectors and _may_match(post)
    }
    if not stored:
        return {}
    return dict(zip(stored, vectors.cosines(vector, [*stored.values()]).tolist(), strict=True))


def _with_nearest(others: set[int], vector: np.ndarray, wording: words.Words) -> list[Candidate]:
    nearest = signatures.nearest(vector, NEAREST)
    candidates = _read([*others.union(nearest)], wording)
    visible = {post.post_id: post.visible for post in candidates}
    if gone := [post_id for post_id in nearest if post_id not in visible]:
        signatures.forget(gone)
    shown = sum(visible.get(post_id, False) for post_id in nearest)
    if len(nearest) == NEAREST and shown < NEAREST * 0.9:
        candidates += _read([*_nearest_visible(vector) - visible.keys()], wording)
    return candidates


VISIBLE = f"""
SELECT post_id FROM unnest(%(posts)s::bigint[]) post_id
WHERE (SELECT visible FROM feed_post WHERE id = post_id) LIMIT {NEAREST}
"""


def _nearest_visible(vector: np.ndarray) -> set[int]:
    """Look ever further, so that no crowd of hidden posts can push the visible ones out."""
    count = NEAREST
    while True:
        count *= 8
        nearest = signatures.nearest(vector, count)
        visible = sql.rows(VISIBLE, {"posts": sql.array(nearest)})
        if len(visible) == NEAREST or len(nearest) < count:
            return {post_id for (post_id,) in visible}


# Scalar subqueries keep to the indexes, whatever size the tables had when this was planned.
READ = f"""
SELECT post.id, visible, %(phrases)s::text[] = '{{}}' OR {words.HAS_PHRASES},
       date_part('epoch', created_at),
       coalesce((
           SELECT length(words) - length(ts_delete(words, %(terms)s::text[]))
           FROM ranking_wording WHERE post_id = post.id
       ), 0),
       (SELECT CASE WHEN model = %(model)s THEN vectors END
        FROM ranking_embedding WHERE post_id = post.id)
FROM feed_post post WHERE post.id = ANY((SELECT %(posts)s::bigint[])::bigint[])
"""


def _read(post_ids: list[int], wording: words.Words) -> list[Candidate]:
    parameters: dict[str, Any] = {
        "posts": sql.array(post_ids),
        "terms": wording.terms,
        "phrases": wording.phrases,
        "model": settings.SEARCH_MODEL,
    }
    return [Candidate(*row) for row in sql.rows(READ, parameters)] if post_ids else []
