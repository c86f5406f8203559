"""Full-text search: a query's terms and phrases, and the posts that contain them."""

import functools
import math
import re
import time
from collections import Counter
from typing import NamedTuple

from engagement import visibility
from engagement.storage import sql

# How many of the latest posts with every term are candidates.
LATEST = 100
# The same, when there are no candidates by meaning.
LATEST_ALONE = 300
# How many of the latest posts with a phrase's words are read to see if they have the phrase.
PHRASE_READS = 2_000
# How many of the latest posts are read for common terms, before the index is asked.
WALK = 20_000
# A term in at most this many posts is rare: each of them is a candidate, and the term counts as
# much as several common ones.
RARE_POSTS = 20
RARE_WEIGHT = 3
STATISTICS_SECONDS = 30

# A quotation mark straight after a letter or digit starts no phrase, as in a 22" by 14" bag.
QUOTED = re.compile(r'(?<![A-Za-z0-9])["“”„«»「」]([^"“”„«»「」]*)["“”„«»「」]')
# Some characters fold to a dozen others, so a crowd of posts made of them could outlast a request.
HAS_PHRASES = """
CASE WHEN clock_timestamp() > statement_timestamp() + interval '2 seconds' THEN false
ELSE ranking_fold(title || ' ' || body) ~ ALL((SELECT %(phrases)s::text[])::text[]) END
"""


class Words(NamedTuple):
    terms: list[str]
    phrases: list[str]  # As patterns for HAS_PHRASES. A match must have them all.
    rare_terms: int
    rare_by_post: Counter[int]  # By post, how many of the rare terms it has.

    def coverage(self, post_id: int, found: int) -> float:
        """How much of the query, from 0 to 1, is in a post that has `found` of its terms."""
        extra = RARE_WEIGHT - 1
        whole = len(self.terms) + extra * self.rare_terms
        return (found + extra * self.rare_by_post[post_id]) / whole if whole else 0


PARSE = """
SELECT tsvector_to_array(
           ranking_words(%(query)s, 'english', false)
           || ranking_words(%(quoted)s, 'ranking_every_word', false)
       ),
       tsvector_to_array(ranking_words(%(query)s, 'ranking_every_word', false)),
       ARRAY(
           SELECT ranking_unpunctuated(ranking_fold(phrase))
           FROM string_to_table(%(quoted)s, '"') phrase
       )
"""
# MATERIALIZED hides the limit from the planner, which would otherwise read the table from its
# start in the hope of meeting enough posts early.
POSTS_BY_TERM = f"""
SELECT ARRAY(
    WITH having_terms AS MATERIALIZED (
        SELECT post_id FROM ranking_wording WHERE words @@ quote_literal(term)::tsquery
    )
    TABLE having_terms LIMIT {RARE_POSTS + 1}
) FROM unnest(%(terms)s::text[]) term
"""


def parse(query: str) -> Words:
    """Stop words are terms only inside quotes, or when the query has no other words."""
    quoted = '"'.join(QUOTED.findall(query))
    [(keywords, all_words, phrases)] = sql.prepared(PARSE, {"query": query, "quoted": quoted})
    terms = keywords or all_words
    common = _common_terms()
    uncommon = [term for term in terms if term not in common]
    having_terms = sql.rows(POSTS_BY_TERM, {"terms": uncommon}) if uncommon else []
    rare = [posts for (posts,) in having_terms if len(posts) <= RARE_POSTS]
    return Words(
        terms,
        [_pattern(phrase) for phrase in map(str.strip, phrases) if phrase],
        len(rare),
        Counter(post_id for posts in rare for post_id in posts),
    )


LISTED = visibility.by_id(visibility.LISTED, "post_id")
# Common terms are best found by reading back from the latest post. That walk has an end, since
# they may seldom meet, and the index then finds the rest. Seeing neither the terms nor the limit
# there, the planner keeps to the index.
WITH_TERMS = f"""
WITH walked AS MATERIALIZED (
    SELECT post_id FROM (SELECT * FROM ranking_wording ORDER BY post_id DESC LIMIT %(walk)s) latest
    WHERE words @@ %(terms)s::tsquery AND {LISTED}
    LIMIT %(count)s
), indexed AS MATERIALIZED (
    SELECT post_id FROM ranking_wording WHERE words @@ (SELECT %(terms)s::tsquery)
)
TABLE walked
UNION ALL
SELECT post_id FROM (TABLE indexed ORDER BY post_id DESC OFFSET 0) latest
WHERE post_id NOT IN (TABLE walked) AND {LISTED}
LIMIT %(count)s
"""
WITH_PHRASES = f"""
SELECT post_id FROM ({WITH_TERMS}) having_terms
WHERE (SELECT {HAS_PHRASES} FROM feed_post WHERE id = post_id) LIMIT %(wanted)s
"""


def with_every_term(words: Words, reader_id: int | None = None) -> list[int]:
    """The latest posts with all the terms and phrases, of those that the reader may see."""
    return _latest([words.terms], words.phrases, LATEST, reader_id)


def with_most_terms(words: Words, reader_id: int | None) -> list[int]:
    """The same for posts that may lack one term. It stands in for the search by meaning."""
    terms = words.terms
    choices = [terms]
    if 3 <= len(terms) <= 12:
        choices = [terms[:index] + terms[index + 1 :] for index in range(len(terms))]
    return _latest(choices, words.phrases, LATEST_ALONE, reader_id)


def _latest(
    choices: list[list[str]], phrases: list[str], wanted: int, reader_id: int | None
) -> list[int]:
    """Posts with all the terms of any one choice."""
    if not any(choices):
        return []
    statement, count = (WITH_PHRASES, PHRASE_READS) if phrases else (WITH_TERMS, wanted)
    common = _common_terms()
    share = sum(math.prod(common.get(term, 0) for term in terms) for terms in choices)
    parameters = {
        "terms": " | ".join(map(_all_of, choices)),
        "phrases": phrases,
        "walk": WALK if share * WALK >= wanted else 0,
        "count": count,
        "wanted": wanted,
        "reader": reader_id or 0,
    }
    return [post_id for (post_id,) in sql.rows(statement, parameters)]


def _all_of(terms: list[str]) -> str:
    # A term holds no punctuation, so none can end its quotes.
    return " & ".join(f"'{term}'" for term in terms)


def _pattern(phrase: str) -> str:
    """Matches a phrase that has no punctuation, with any punctuation between its words."""
    # Scripts without spaces have no word boundary to ask for.
    start = "(^|[^a-z0-9])" if phrase[0].isascii() else ""
    end = "($|[^a-z0-9])" if phrase[-1].isascii() else ""
    return start + phrase.replace(" ", "[^[:alnum:]]+") + end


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
