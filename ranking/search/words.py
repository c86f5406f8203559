"""Full-text search: a query's terms and phrases, and the posts that contain them.

Posts are found through indexes. Where their words or text must be read too, a budget in bytes
bounds the work, since one post can be a thousand times the size of another.
"""

import functools
import math
import re
import time
from collections import Counter
from typing import Any, NamedTuple

from engagement import visibility
from engagement.storage import sql
from ranking.models import Reindex
from ranking.search import phrases

# How many of the latest posts with every term are candidates.
LATEST = 100
# The same, when there are no candidates by meaning.
LATEST_ALONE = 300
# Each term costs a look-up. Of more than this many, an even sample is used.
MAX_TERMS = 32
# How many of the latest posts are read for common terms, before the index is asked.
WALK = 20_000
# The most bytes of posts' stored words that one statement reads.
WORDS_BUDGET = 2_000_000
# A term in at most this many posts is rare: each of them is a candidate, and the term counts as
# much as several common ones.
RARE_POSTS = 20
RARE_WEIGHT = 3
STATISTICS_SECONDS = 30

# A quotation mark straight after a letter or digit starts no phrase, as in a 22" by 14" bag.
QUOTED = re.compile(r'(?<![A-Za-z0-9])["“”„«»「」]([^"“”„«»「」]*)["“”„«»「」]')


class Words(NamedTuple):
    terms: list[str]
    phrases: list[str]  # As `ranking_spaced` gives them. A match must have them all.
    phrase_terms: list[str]  # Any post with the phrases has these.
    rare_terms: int
    rare_by_post: Counter[int]  # How many of the rare terms each post has.

    def coverage(self, post_id: int, found: int) -> float:
        """How much of the query, from 0 to 1, is in a post that has `found` of its terms."""
        extra = RARE_WEIGHT - 1
        whole = len(self.terms) + extra * self.rare_terms
        return (found + extra * self.rare_by_post[post_id]) / whole if whole else 0


class Found(NamedTuple):
    ids: list[int]  # The latest first.
    terms_each: int  # Each has at least this many of the terms.
    complete: bool = True  # False if the budget ran out before older posts were checked.


PARSE = """
SELECT tsvector_to_array(
           ranking_words(%(query)s, 'english', false)
           || ranking_words(%(quoted)s, 'ranking_every_word', false)
       ),
       tsvector_to_array(ranking_words(%(query)s, 'ranking_every_word', false)),
       ARRAY(SELECT DISTINCT ranking_spaced(phrase) FROM string_to_table(%(quoted)s, '"') phrase),
       tsvector_to_array(ranking_words(ranking_spaced(%(quoted)s), 'ranking_every_word', false))
"""
POSTS_BY_TERM = f"""
SELECT ranking_with_terms(quote_literal(term)::tsquery, {RARE_POSTS + 1})
FROM unnest(%(terms)s::text[]) term
"""


def parse(query: str) -> Words:
    """Stop words are terms only inside quotes, or when the query has no other words."""
    parameters = {"query": query, "quoted": '"'.join(QUOTED.findall(query))}
    [(keywords, all_words, quoted, phrase_terms)] = sql.prepared(PARSE, parameters)
    terms = keywords or all_words
    if len(terms) > MAX_TERMS:
        terms = [terms[nth * len(terms) // MAX_TERMS] for nth in range(MAX_TERMS)]
    common = _common_terms()
    uncommon = [term for term in terms if term not in common]
    by_term = sql.rows(POSTS_BY_TERM, {"terms": uncommon}) if uncommon else []
    rare = [posts for (posts,) in by_term if len(posts) <= RARE_POSTS]
    return Words(
        terms,
        [phrase for phrase in quoted if phrase.strip()],
        phrase_terms,
        len(rare),
        Counter(post_id for posts in rare for post_id in posts),
    )


def with_every_term(words: Words, reader_id: int | None = None) -> list[int]:
    """The latest posts with all the terms and phrases, of those that the reader may see."""
    return latest(words, reader_id).ids


def latest(words: Words, reader_id: int | None) -> Found:
    """`with_every_term`, and whether the search for the phrases was complete."""
    return _latest(words, [words.terms], LATEST, reader_id)


def with_most_terms(words: Words, reader_id: int | None) -> Found:
    """The same for posts that may lack one term. It stands in for the search by meaning."""
    terms = words.terms
    choices = [terms]
    if 3 <= len(terms) <= 12:
        choices = [terms[:index] + terms[index + 1 :] for index in range(len(terms))]
    return _latest(words, choices, LATEST_ALONE, reader_id)


LISTED = visibility.by_id(visibility.LISTED, "post_id")
# Common terms are best found by reading back from the latest post. That walk has an end, since
# they may seldom meet, and the index is then asked instead.
WALKED = f"""
SELECT post_id FROM (
    SELECT *, sum(pg_column_size(words)) OVER (ROWS UNBOUNDED PRECEDING) spent
    FROM (SELECT * FROM ranking_wording ORDER BY post_id DESC LIMIT %(walk)s) latest
) walk
WHERE CASE WHEN spent <= %(words_budget)s THEN words @@ %(terms)s::tsquery END AND {LISTED}
"""
# Outside a subquery, the planner would call the function too, to estimate its rows.
WITH_TERMS = "SELECT unnest((SELECT ranking_with_terms(%(terms)s::tsquery, NULL))) post_id"
WITH_NGRAMS_AND_TERMS = f"""{phrases.WITH_NGRAMS}
INTERSECT SELECT unnest((SELECT ranking_with_terms(%(unquoted)s::tsquery, NULL)))
"""
NOT_REINDEXED = f"""
SELECT post_id FROM ({WITH_TERMS}) posts WHERE post_id <= (SELECT max(up_to) FROM ranking_reindex)
"""


def _latest(words: Words, choices: list[list[str]], wanted: int, reader_id: int | None) -> Found:
    """Posts with the phrases, and with all the terms of any one choice."""
    if not any(choices):
        return Found([], 0)
    unquoted = [[term for term in terms if term not in words.phrase_terms] for terms in choices]
    parameters: dict[str, Any] = {
        "terms": _any_of(choices),
        "unquoted": _any_of(unquoted),
        "phrases": words.phrases,
        "walk": WALK,
        "words_budget": WORDS_BUDGET,
        "wanted": wanted,
        "reader": reader_id or 0,
    }
    common, terms_each = _common_terms(), len(choices[0])
    share = sum(math.prod(common.get(term, 0) for term in terms) for terms in choices)
    if share * WALK >= wanted:
        ids, _ = phrases.check(WALKED, parameters, words.phrases, budget=phrases.BUDGET // 4)
        if len(ids) == wanted:
            return Found(ids, terms_each)
    if not words.phrases:
        ids, _ = phrases.check(_listed(WITH_TERMS), parameters, [])
        return Found(ids, terms_each)

    indexed = WITH_NGRAMS_AND_TERMS if all(unquoted) else phrases.WITH_NGRAMS
    ids, complete = phrases.check(_listed(indexed), parameters, phrases.long(words.phrases))
    if complete and len(ids) < wanted and Reindex.objects.exists():
        older, complete = phrases.check(_listed(NOT_REINDEXED), parameters, words.phrases)
        ids = sorted({*ids, *older}, reverse=True)[:wanted]
    return Found(ids, terms_each, complete)


def _listed(posts: str) -> str:
    # OFFSET 0 sorts first, so that visibility is looked up only until there are enough.
    return f"""
    SELECT post_id FROM (SELECT post_id FROM ({posts}) posts ORDER BY 1 DESC OFFSET 0) latest
    WHERE {LISTED}
    """


def _any_of(choices: list[list[str]]) -> str:
    # A term holds no punctuation, so none can end its quotes.
    return " | ".join(" & ".join(f"'{term}'" for term in terms) for terms in choices)


TERMS_FOUND = """
SELECT post_id, length(words) - length(ts_delete(words, %(terms)s::text[]))
FROM (
    SELECT *, sum(pg_column_size(words)) OVER (ORDER BY pg_column_size(words), post_id) spent
    FROM (
        SELECT post_id, (SELECT words FROM ranking_wording WHERE post_id = posts.post_id)
        FROM unnest((SELECT %(posts)s::bigint[])) posts (post_id) OFFSET 0
    ) stored
) smallest_first
WHERE spent <= %(words_budget)s
"""


def count_terms(words: Words, post_ids: list[int], known: list[Found]) -> Counter[int]:
    """How many of the terms each post has.

    Once the budget is spent, the longest posts count only the terms that the index found them by.
    """
    counts = words.rare_by_post.copy()
    for found in known:
        counts |= Counter(dict.fromkeys(found.ids, found.terms_each))
    unsure = [post_id for post_id in post_ids if counts[post_id] < len(words.terms)]
    if unsure and words.rare_terms < len(words.terms):
        parameters = {
            "posts": sql.array(unsure),
            "terms": words.terms,
            "words_budget": WORDS_BUDGET,
        }
        counts |= Counter(dict(sql.prepared(TERMS_FOUND, parameters)))
    return counts


COMMON = f"""
SELECT term, share
FROM pg_stats, unnest(most_common_elems::text::text[], most_common_elem_freqs) _(term, share)
WHERE schemaname = current_schema() AND tablename = 'ranking_wording' AND attname = 'words'
  AND share * (SELECT reltuples FROM pg_class WHERE oid = 'ranking_wording'::regclass)
      > {5 * RARE_POSTS}
"""


def _common_terms() -> dict[str, float]:
    """Terms that Postgres's statistics put far beyond rare, each with its share of the posts.

    Looking those up in the index is the slow case.
    """
    return _statistics(int(time.monotonic() / STATISTICS_SECONDS))


@functools.lru_cache(maxsize=1)
def _statistics(period: int) -> dict[str, float]:
    return dict(sql.rows(COMMON))
