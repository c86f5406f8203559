"""Which posts match a query, by meaning or by words, and how well."""

import re
from typing import Any, NamedTuple

import numpy as np
from django.conf import settings

from engagement import visibility
from engagement.storage import sql
from ranking import weights
from ranking.search import embeddings, signatures, vectors, words

# Rescoring this many of the nearest signatures finds nearly all of the true best matches.
NEAREST = 200
# More than this much of the query's words makes a match, whatever the model thinks.
MIN_COVERAGE = 0.5
# Keeps relevance above zero, where age and likes could no longer order equal matches.
LEAST_COSINE = 0.01
# A query is trusted fully once the model knows this share of it. A name or a typo among ordinary
# words does it little harm.
FAMILIAR_ENOUGH = 0.5
# Words that this many posts share are real words, even if the model does not know them.
IN_USE = 3
# That does not go for codes, or for scripts that the model reads letter by letter.
ALPHABETIC = re.compile("[a-z]+")
# How many of the closest matches the others are compared with.
TOP_MATCHES = 3


class Match(NamedTuple):
    post_id: int
    created_at: float  # Seconds since the epoch.
    relevance: float
    floor: float  # The least score that its words earn it.
    agreement: float  # Its mean cosine with the closest matches.


class Candidate(NamedTuple):
    post_id: int
    listed: bool  # The reader may see it.
    has_phrases: bool
    created_at: float
    terms_found: int
    vectors: bytes | None


def matches(query: str, reader_id: int | None) -> tuple[list[Match], bool]:
    """The matches that the reader may see, in no order, and whether the model was used."""
    weight = weights.search()
    wording = words.parse(query)
    encoder = embeddings.encoder()
    vector = encoder.query(query) if encoder else None

    with_every_term = words.with_every_term(wording, reader_id)
    by_words = {*wording.rare_by_post, *with_every_term}
    if encoder is None or vector is None:
        by_words.update(words.with_most_terms(wording, reader_id))
        candidates = _read([*by_words], wording, reader_id)
        cosines = {}
    else:
        candidates = _with_nearest(by_words, vector, wording, reader_id)
        in_use = len(with_every_term) >= IN_USE and ALPHABETIC.fullmatch("".join(wording.terms))
        trust = 1 if in_use else _trust(encoder.familiarity(query), weight)
        cosines = _cosines(vector * trust, candidates)

    best = max((cosine for cosine, _ in cosines.values()), default=0)
    enough = max(weight.min_cosine, weight.min_share_of_best * best)
    found = []
    for post in filter(_may_match, candidates):
        coverage = wording.coverage(post.post_id, post.terms_found)
        by_wording = coverage > MIN_COVERAGE or bool(wording.phrases)
        floor = weight.word_floor * coverage if by_wording else 0
        # Until a post has a vector, the score for its words is used as its cosine.
        cosine, agreement = cosines.get(post.post_id, (floor, 1))
        if by_wording or (post.post_id in cosines and cosine >= enough):
            relevance = max(cosine, LEAST_COSINE) * (1 + weight.word_bonus * coverage)
            found.append(Match(post.post_id, post.created_at, relevance, floor, agreement))
    return found, encoder is not None


def _trust(familiarity: float, weight: weights.Search) -> float:
    """What the query's cosines are multiplied by. Being one factor, it keeps their ratios."""
    known = min(familiarity / FAMILIAR_ENOUGH, 1) ** 2
    return weight.unfamiliar_trust + (1 - weight.unfamiliar_trust) * known


def _may_match(post: Candidate) -> bool:
    return post.listed and post.has_phrases


def _cosines(vector: np.ndarray, candidates: list[Candidate]) -> dict[int, tuple[float, float]]:
    """By post, the cosine of its closest passage with the query, and with the top matches."""
    stored = {post.post_id: post.vectors for post in filter(_may_match, candidates) if post.vectors}
    if not stored:
        return {}
    passages = vectors.closest(vector, [*stored.values()])
    cosines = vectors.dot(passages, vector)
    agreements = vectors.dot(passages, passages[cosines.argsort()[-TOP_MATCHES:]].mean(axis=0))
    return dict(zip(stored, zip(cosines.tolist(), agreements.tolist(), strict=True), strict=True))


def _with_nearest(
    others: set[int], vector: np.ndarray, wording: words.Words, reader_id: int | None
) -> list[Candidate]:
    nearest = signatures.nearest(vector, NEAREST)
    candidates = _read([*others.union(nearest)], wording, reader_id)
    listed = {post.post_id: post.listed for post in candidates}
    if gone := [post_id for post_id in nearest if post_id not in listed]:
        signatures.forget(gone)
    shown = sum(listed.get(post_id, False) for post_id in nearest)
    if len(nearest) == NEAREST and shown < NEAREST * 0.9:
        candidates += _read(
            [*_nearest_listed(vector, reader_id) - listed.keys()], wording, reader_id
        )
    return candidates


FIRST_LISTED = f"""
SELECT post_id FROM unnest(%(posts)s::bigint[]) post_id
WHERE {words.LISTED} LIMIT {NEAREST}
"""


def _nearest_listed(vector: np.ndarray, reader_id: int | None) -> set[int]:
    """Widen the search until hidden posts no longer take the places of visible ones."""
    count = NEAREST
    while True:
        count *= 8
        nearest = signatures.nearest(vector, count)
        listed = sql.rows(FIRST_LISTED, {"posts": sql.array(nearest), "reader": reader_id or 0})
        if len(listed) == NEAREST or len(nearest) < count:
            return {post_id for (post_id,) in listed}


# Scalar subqueries keep to the indexes, whatever size the tables had when this was planned.
READ = f"""
SELECT post.id, {visibility.LISTED},
       CASE WHEN {visibility.LISTED}
            THEN (SELECT %(phrases)s::text[] = '{{}}') OR {words.HAS_PHRASES}
            ELSE false END,
       date_part('epoch', created_at),
       coalesce((
           SELECT length(words) - length(ts_delete(words, %(terms)s::text[]))
           FROM ranking_wording WHERE post_id = post.id
       ), 0),
       (SELECT CASE WHEN model = %(model)s THEN vectors END
        FROM ranking_embedding WHERE post_id = post.id)
FROM feed_post post WHERE post.id = ANY((SELECT %(posts)s::bigint[])::bigint[])
"""


def _read(post_ids: list[int], wording: words.Words, reader_id: int | None) -> list[Candidate]:
    parameters: dict[str, Any] = {
        "posts": sql.array(post_ids),
        "terms": wording.terms,
        "phrases": wording.phrases,
        "model": settings.SEARCH_MODEL,
        "reader": reader_id or 0,
    }
    return [Candidate(*row) for row in sql.prepared(READ, parameters)] if post_ids else []
