"""Which posts match a query, by meaning or by words, and how well."""

import re
from typing import NamedTuple

import numpy as np
from django.conf import settings

from engagement import visibility
from engagement.storage import sql
from ranking import weights
from ranking.search import embeddings, phrases, signatures, vectors, words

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


class Matches(NamedTuple):
    found: list[Match]  # In no order.
    by_meaning: bool
    complete: bool


class Candidate(NamedTuple):
    post_id: int
    created_at: float
    vectors: bytes | None


def matches(query: str, reader_id: int | None) -> Matches:
    """The matches that the reader may see."""
    weight = weights.search()
    wording = words.parse(query)
    encoder = embeddings.encoder()
    vector = encoder.query(query) if encoder else None

    with_every_term = words.latest(wording, reader_id)
    by_words = [with_every_term]
    others = [post_id for post_id, _ in wording.rare_by_post.most_common()]
    if vector is None:
        by_words.append(words.with_most_terms(wording, reader_id))
    else:
        others = _nearest_listed(vector, reader_id) + others
    post_ids = {post_id for posts in by_words for post_id in posts.ids}
    others = [post_id for post_id in dict.fromkeys(others) if post_id not in post_ids]
    post_ids.update(phrases.among(others, wording.phrases) if wording.phrases else others)
    candidates = _read(post_ids, reader_id)
    terms_found = words.count_terms(wording, [post.post_id for post in candidates], by_words)

    cosines = {}
    if encoder is not None and vector is not None:
        in_use = len(with_every_term.ids) >= IN_USE and ALPHABETIC.fullmatch("".join(wording.terms))
        trust = 1 if in_use else _trust(encoder.familiarity(query), weight)
        cosines = _cosines(vector * trust, candidates)

    best = max((cosine for cosine, _ in cosines.values()), default=0)
    enough = max(weight.min_cosine, weight.min_share_of_best * best)
    found = []
    for post in candidates:
        coverage = wording.coverage(post.post_id, terms_found[post.post_id])
        by_wording = coverage > MIN_COVERAGE or bool(wording.phrases)
        floor = weight.word_floor * coverage if by_wording else 0
        # Until a post has a vector, the score for its words is used as its cosine.
        cosine, agreement = cosines.get(post.post_id, (floor, 1))
        if by_wording or (post.post_id in cosines and cosine >= enough):
            relevance = max(cosine, LEAST_COSINE) * (1 + weight.word_bonus * coverage)
            found.append(Match(post.post_id, post.created_at, relevance, floor, agreement))
    return Matches(found, encoder is not None, all(posts.complete for posts in by_words))


def _trust(familiarity: float, weight: weights.Search) -> float:
    """What the query's cosines are multiplied by. Being one factor, it keeps their ratios."""
    known = min(familiarity / FAMILIAR_ENOUGH, 1) ** 2
    return weight.unfamiliar_trust + (1 - weight.unfamiliar_trust) * known


def _cosines(vector: np.ndarray, candidates: list[Candidate]) -> dict[int, tuple[float, float]]:
    """By post, the cosine of its closest passage with the query, and with the top matches."""
    stored = {post.post_id: post.vectors for post in candidates if post.vectors}
    if not stored:
        return {}
    passages = vectors.closest(vector, [*stored.values()])
    cosines = vectors.dot(passages, vector)
    agreements = vectors.dot(passages, passages[cosines.argsort()[-TOP_MATCHES:]].mean(axis=0))
    return dict(zip(stored, zip(cosines.tolist(), agreements.tolist(), strict=True), strict=True))


FIRST_LISTED = f"""
SELECT post_id FROM unnest((SELECT %(posts)s::bigint[])) post_id
WHERE {words.LISTED} LIMIT {NEAREST}
"""
DELETED = """
SELECT post_id FROM unnest(%(posts)s::bigint[]) post_id
WHERE (SELECT true FROM feed_post WHERE id = post_id) IS NULL
"""


def _nearest_listed(vector: np.ndarray, reader_id: int | None) -> list[int]:
    """Widen the search until hidden posts no longer take the places of visible ones."""
    count = NEAREST
    while True:
        nearest = signatures.nearest(vector, count)
        parameters = {"posts": sql.array(nearest), "reader": reader_id or 0}
        listed = [post_id for (post_id,) in sql.prepared(FIRST_LISTED, parameters)]
        if len(listed) >= NEAREST * 0.9 or len(nearest) < count:
            break
        count *= 8
    unlisted = set(nearest[:NEAREST]).difference(listed)
    if unlisted and (deleted := sql.rows(DELETED, {"posts": sql.array(unlisted)})):
        signatures.forget([post_id for (post_id,) in deleted])
    return listed


# Scalar subqueries keep to the indexes, whatever size the tables had when this was planned.
READ = f"""
SELECT post.id, date_part('epoch', created_at),
       (SELECT CASE WHEN model = %(model)s THEN vectors END
        FROM ranking_embedding WHERE post_id = post.id)
FROM feed_post post
WHERE post.id = ANY((SELECT %(posts)s::bigint[])::bigint[]) AND ({visibility.LISTED}) IS TRUE
"""


def _read(post_ids: set[int], reader_id: int | None) -> list[Candidate]:
    parameters = {
        "posts": sql.array(post_ids),
        "model": settings.SEARCH_MODEL,
        "reader": reader_id or 0,
    }
    return [Candidate(*row) for row in sql.prepared(READ, parameters)] if post_ids else []
