"""Search by meaning and by words. docs/ranking.md explains the order."""

import re
import time
from typing import TYPE_CHECKING, NamedTuple

from django.core.exceptions import ValidationError
from django.db import DatabaseError

from engagement import counts
from engagement.storage.pagination import PAGE_SIZE
from ranking import paging, weights
from ranking.models import Reindex
from ranking.search import queries, scoring, words

if TYPE_CHECKING:
    from ranking.search.matching import Match

SORTS = ("best", "relevance", "newest")
# As long as a title, so that one can be pasted in.
MAX_QUERY = 300
MAX_MATCHES = 300


class Results(NamedTuple):
    ids: list[int]
    next_cursor: str | None
    by_meaning: bool  # False while the model is missing, and only words are matched.
    # False if older posts were not checked: too many nearly had a phrase, or are not indexed yet.
    complete: bool = True
    corrected: str | None = None  # What was searched for, if that is not what was typed.
    people: tuple[int, ...] = ()  # The members whom the query names, on the first page.
    suggestions: tuple[str, ...] = ()  # Other queries that may have been meant.


def find(
    query: str,
    *,
    reader_id: int | None = None,
    source: str | None = None,
    correct: bool = True,
    sort: str = "best",
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
) -> Results:
    """A page of the matches that the reader may see. Bad input raises `ValidationError`.

    Every sort orders the same matches. A cursor names the posts already shown, so however scores
    move between pages, none is repeated or skipped. With `correct`, words with a slip are replaced.
    """
    # Imported here, so that a process that never searches does without numpy.
    from ranking.search import matching, spelling

    _check(query, sort)
    shown = paging.shown(cursor, MAX_MATCHES)
    asked, corrected = queries.parse(query, source), None
    wording = words.parse(asked, source)
    corrections, offered = spelling.check(asked, wording, reader_id) if correct else ({}, ())
    suggestions = tuple(queries.replace_words(query, {asked.text: word}) for word in offered)
    if corrections:
        corrected = queries.replace_words(query, corrections)
        asked = queries.parse(corrected, source)
        wording = words.parse(asked, source, earlier=wording)
    matches, by_meaning, complete, people = matching.matches(asked, wording, reader_id)
    # Plain English words are indexed as they always were. The rest may wait for an upgrade's job.
    if wording.filters or not query.isascii() or "#" in query or "++" in query:
        complete = complete and not Reindex.objects.exists()
    matches = _by_relevance(matches)[:MAX_MATCHES]
    ids = _ordered([match for match in matches if match.post_id not in shown], sort)
    page = paging.page(ids, shown, limit, MAX_MATCHES)
    named = () if shown else tuple(people)
    return Results(*page, by_meaning, complete, corrected, named, suggestions)


def _check(query: str, sort: str) -> None:
    errors = {}
    if not query.strip():
        errors["q"] = "Type something to search for."
    elif len(query) > MAX_QUERY:
        errors["q"] = f"Use at most {MAX_QUERY} characters; this has {len(query):,}."
    elif re.search("[\0\ud800-\udfff]", query):
        errors["q"] = "Null and surrogate characters are not allowed."
    if sort not in SORTS:
        errors["sort"] = f"Choose one of {', '.join(SORTS)}."
    if errors:
        raise ValidationError(errors)


def _ordered(matches: list["Match"], sort: str) -> list[int]:
    """The matches come in order of relevance, which also settles ties."""
    if sort == "newest":
        matches.sort(key=lambda match: (match.created_at, match.post_id), reverse=True)
    elif sort == "best":
        now, weight = time.time(), weights.search()
        likes = _likes([match.post_id for match in matches])

        def by_score(match: "Match") -> tuple[float, float]:
            age, liked = now - match.created_at, likes[match.post_id].likes
            score = scoring.score(match.relevance, age_seconds=age, likes=liked, weight=weight)
            # Likes do not multiply the floor: they could then bury a far higher cosine.
            return max(score, match.floor), score

        matches.sort(key=by_score, reverse=True)
    return [match.post_id for match in matches]


def _by_relevance(matches: list["Match"]) -> list["Match"]:
    share = weights.search().agreement

    def key(match: "Match") -> tuple[float, ...]:
        refined = match.relevance * (1 - share + share * match.agreement)
        return max(refined, match.floor), refined, match.created_at, match.post_id

    return sorted(matches, key=key, reverse=True)


def _likes(post_ids: list[int]) -> dict[int, counts.Counts]:
    try:
        return counts.live(post_ids)
    except DatabaseError:
        return counts.stored(post_ids)
