"""Which posts match a query, by meaning or by words, and how well."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
from django.conf import settings

from engagement import visibility
from engagement.storage import sql
from ranking import weights
from ranking.search import (
    embeddings,
    frequencies,
    people,
    phrases,
    queries,
    signatures,
    spelling,
    vectors,
    words,
)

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
# With -word, @author or #tag, this many of the nearest posts are filtered. So are the nearest among
# this many of the latest posts by that author or with that tag.
NEAREST_TO_FILTER = 1_000
LATEST_FILTERED = 2_000
# Any two short texts are alike: "dog" and "car" have a cosine of 0.48. Less this multiple of the
# part that their shortness explains, a cosine must still reach this share of `min_cosine`.
SHORTNESS_DISCOUNT = 1.5
LEFT_OF_MIN_COSINE = 0.64
# The model reads C, C++ and C# alike, and one name like another. A post without the one asked for
# is no match by meaning or, if the name is an English word too, keeps this share of its cosine.
LOOKALIKE_TRUST = 0.4
SIGNED = re.compile("(?<![^:])[a-z](plusplus|sharp)$")
LETTER = re.compile("(?<![^:])[a-z]$")
# A post by the person whom the query names ranks as one with this share of its words.
AUTHOR_COVERAGE = 0.9
# "Centrale" would be lost among the posts with "central". If at most this many candidates have a
# lone word as it was typed, and far more have it with other endings, their floor is multiplied.
RARE_FORM_POSTS = 10
RARE_FORM_FLOOR = 2
# Among this many posts, one is spelt a little like anything, and a real word would be in some.
MANY_POSTS = 1_000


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
    people: list[int]


class Closeness(NamedTuple):
    cosine: float  # Of the post's closest passage with the query.
    beyond_shortness: float
    agreement: float  # With the closest matches.


class Candidate(NamedTuple):
    post_id: int
    created_at: float
    vectors: bytes | None


def matches(query: queries.Query, wording: words.Words, reader_id: int | None) -> Matches:
    """The matches that the reader may see, and the people whom the query names."""
    weight, encoder = weights.search(), embeddings.encoder()
    if wording.required and not wording.terms:
        return _by_filters_alone(query, wording, reader_id, by_meaning=encoder is not None)
    vector = encoder.query(query.text) if encoder else None

    with_every_term = words.latest(wording, reader_id)
    in_use = len(with_every_term.ids) >= IN_USE
    named = people.named(query.text, reader_id) if wording.source is None else []
    # Part of a name that posts use as a word, such as "baker", is more likely meant as that word.
    authors = [each.id for each in named if each.whole_name]
    authors = authors or [each.id for each in named if not in_use]
    theirs = people.latest_posts(authors, words.LATEST)

    by_words = [with_every_term]
    others = theirs + [post_id for post_id, _ in wording.rare_by_post.most_common()]
    crowded = query.is_one_word and len(with_every_term.ids) > RARE_FORM_POSTS
    form, examples = words.as_typed(query.text, wording.scope) if crowded else ("", [])
    others += examples
    if vector is None:
        by_words.append(words.with_most_terms(wording, reader_id))
    else:
        others = _nearest(vector, query, wording, reader_id) + others
    post_ids = {post_id for posts in by_words for post_id in posts.ids}
    others = [post_id for post_id in dict.fromkeys(others) if post_id not in post_ids]
    post_ids.update(words.among(wording, others))
    candidates = _read(post_ids, reader_id, wording.source)
    terms_found = words.count_terms(wording, [post.post_id for post in candidates], by_words)
    rare_form = _with_rare_form(form, terms_found) if examples else set()

    closeness, lookalikes = {}, set()
    if encoder is not None and vector is not None:
        spelt = "".join(term.removeprefix(wording.scope) for term in wording.terms)
        known = in_use and ALPHABETIC.fullmatch(spelt)
        trust = 1 if known else _trust(encoder.familiarity(query.text), query, wording)
        closeness = _closeness(vector * trust, encoder.shortness, candidates)
        is_name = bool(authors) and not in_use
        lookalikes = _lookalikes(wording, [*closeness], terms_found, is_name=is_name)
        # Nobody can empty a search for ordinary words by calling themselves so.
        if not (is_name and all(map(spelling.is_english, query.text.lower().split()))):
            closeness = {key: closeness[key] for key in closeness.keys() - lookalikes}

    best = max((close.cosine for close in closeness.values()), default=0)
    enough = max(weight.min_cosine, weight.min_share_of_best * best)
    least_coverage = dict.fromkeys(theirs, AUTHOR_COVERAGE)
    found = []
    for post_id, created_at, _ in candidates:
        coverage = wording.coverage(post_id, terms_found[post_id])
        coverage = max(coverage, least_coverage.get(post_id, 0))
        by_wording = coverage > MIN_COVERAGE or bool(wording.phrases)
        floor = weight.word_floor * coverage if by_wording else 0
        # Until a post has a vector, the score for its words is used as its cosine.
        cosine, beyond_shortness, agreement = closeness.get(post_id, (floor, -1, 1))
        by_meaning = cosine >= enough and beyond_shortness >= LEFT_OF_MIN_COSINE * weight.min_cosine
        if by_wording or by_meaning:
            floor *= RARE_FORM_FLOOR if post_id in rare_form else 1
            cosine *= LOOKALIKE_TRUST if post_id in lookalikes else 1
            relevance = max(cosine, LEAST_COSINE) * (1 + weight.word_bonus * coverage)
            found.append(Match(post_id, created_at, relevance, floor, agreement))
    complete = all(posts.complete for posts in by_words)
    return Matches(found, encoder is not None, complete, [each.id for each in named])


def _by_filters_alone(
    query: queries.Query, wording: words.Words, reader_id: int | None, *, by_meaning: bool
) -> Matches:
    latest = words.passing_filters(query, wording, words.LATEST_ALONE, reader_id)
    posts = _read(set(latest), reader_id, wording.source)
    found = [Match(post.post_id, post.created_at, 1, 0, 1) for post in posts]
    return Matches(found, by_meaning, True, [*query.authors[: people.MAX_SHOWN]])


def _lookalikes(
    wording: words.Words, post_ids: list[int], terms_found: Counter[int], *, is_name: bool
) -> set[int]:
    """Those that lack the very name, letter or signed word that the query asks for."""
    if is_name or (len(wording.terms) == 1 and LETTER.search(wording.terms[0])):
        return {post_id for post_id in post_ids if terms_found[post_id] < len(wording.terms)}
    if signed := [term for term in wording.terms if SIGNED.search(term)]:
        with_any = wording._replace(required=[signed], excluded=[], phrases=[])
        return set(post_ids).difference(words.among(with_any, post_ids))
    return set()


def _with_rare_form(form: str, terms_found: Counter[int]) -> set[int]:
    """The posts that have the word as it was typed, if they are few among those that have it."""
    with_word = [*+terms_found]
    exact = phrases.among(with_word, [form])
    return set(exact) if len(exact) <= min(RARE_FORM_POSTS, len(with_word) // 3) else set()


def _trust(familiarity: float, query: queries.Query, wording: words.Words) -> float:
    """What the query's cosines are multiplied by. Being one factor, it keeps their ratios."""
    least, known = weights.search().unfamiliar_trust, min(familiarity / FAMILIAR_ENOUGH, 1) ** 2
    is_large = frequencies.posts_in(wording.scope) >= MANY_POSTS
    unused = query.is_one_word and wording.absent and is_large
    if known < 1 and unused and not spelling.is_english(query.text.lower()):
        return least
    return least + (1 - least) * known


def _closeness(
    vector: np.ndarray, shortness: np.ndarray, candidates: list[Candidate]
) -> dict[int, Closeness]:
    stored = {post.post_id: post.vectors for post in candidates if post.vectors}
    if not stored:
        return {}
    passages = vectors.closest(vector, [*stored.values()])
    cosines = vectors.dot(passages, vector)
    for_being_short = vectors.dot(passages, shortness).clip(0) * max(vector @ shortness, 0)
    agreements = vectors.dot(passages, passages[cosines.argsort()[-TOP_MATCHES:]].mean(axis=0))
    rows = np.column_stack([cosines, cosines - SHORTNESS_DISCOUNT * for_being_short, agreements])
    return dict(zip(stored, map(Closeness._make, rows.tolist()), strict=True))


def _nearest(
    vector: np.ndarray, query: queries.Query, wording: words.Words, reader_id: int | None
) -> list[int]:
    if not wording.filters:
        return nearest_listed(vector, reader_id, wording.source)
    found = []
    latest = words.passing_filters(query, wording, LATEST_FILTERED, reader_id)
    if latest:
        found = signatures.nearest(vector, NEAREST, wording.source, among=latest)
    if not wording.required or len(latest) == LATEST_FILTERED:
        nearest = nearest_listed(vector, reader_id, wording.source, NEAREST_TO_FILTER)
        found += words.among(wording._replace(phrases=[]), nearest)[:NEAREST]
    return found


FIRST_LISTED = """
SELECT post_id FROM unnest((SELECT %(posts)s::bigint[])) post_id
WHERE {listed} LIMIT %(wanted)s
"""
DELETED = """
SELECT post_id FROM unnest(%(posts)s::bigint[]) post_id
WHERE (SELECT true FROM feed_post WHERE id = post_id) IS NULL
"""


def nearest_listed(
    vector: np.ndarray, reader_id: int | None, source: str | None = None, wanted: int = NEAREST
) -> list[int]:
    """Up to `wanted` posts that the reader may see, the nearest first.

    The search widens until hidden posts no longer take the places of visible ones.
    """
    count, statement = wanted, FIRST_LISTED.format(listed=words.listed(source))
    while True:
        nearest = signatures.nearest(vector, count, source)
        parameters = {
            "posts": sql.array(nearest),
            "wanted": wanted,
            **words.bound(source, reader_id),
        }
        listed = [post_id for (post_id,) in sql.prepared(statement, parameters)]
        if len(listed) >= wanted * 0.9 or len(nearest) < count:
            break
        count *= 8
    unlisted = set(nearest[:wanted]).difference(listed)
    if unlisted and (deleted := sql.rows(DELETED, {"posts": sql.array(unlisted)})):
        signatures.forget([post_id for (post_id,) in deleted], source)
    return listed


# Scalar subqueries keep to the indexes, whatever size the tables had when this was planned.
READ = """
SELECT post.id, date_part('epoch', created_at),
       (SELECT CASE WHEN model = %(model)s THEN vectors END
        FROM ranking_embedding WHERE post_id = post.id)
FROM feed_post post
WHERE post.id = ANY((SELECT %(posts)s::bigint[])::bigint[]) AND ({listed}) IS TRUE
"""


def _read(post_ids: set[int], reader_id: int | None, source: str | None) -> list[Candidate]:
    parameters = {
        "posts": sql.array(post_ids),
        "model": settings.SEARCH_MODEL,
        **words.bound(source, reader_id),
    }
    statement = READ.format(listed=visibility.listed(source))
    return [Candidate(*row) for row in sql.prepared(statement, parameters)] if post_ids else []
