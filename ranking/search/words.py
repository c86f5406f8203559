"""Full-text search: a query's terms and phrases, and the posts that contain them.

Posts are found through indexes. Where their words or text must be read too, a budget in bytes
bounds the work, since one post can be a thousand times the size of another.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from engagement import visibility
from engagement.storage import sql
from ranking.models import Reindex
from ranking.search import frequencies, people, phrases, queries

# How many of the latest posts with every term are candidates.
LATEST = 100
# The same, when there are no candidates by meaning.
LATEST_ALONE = 300
# Each term costs a look-up. Of more than this many, an even sample is used.
MAX_TERMS = 32
# At most this many of the latest posts, and bytes of their words, are read for common terms.
WALK = 20_000
WALK_BUDGET = 6_000_000
# Each post that the index gives costs as much as reading this many in that walk.
MATCH_COST = 5
# The most bytes of candidates' stored words that one statement reads.
WORDS_BUDGET = 2_000_000
# A term in at most this many posts is rare: each of them is a candidate, and the term counts as
# much as several common ones.
RARE_POSTS = 20
RARE_WEIGHT = 3

# Of the words of one exclusion, such as a quoted phrase, this many count.
EXCLUDED_TERMS = 8
# As in `ranking_post_terms`.
TAG_LENGTH = 200


class Words(NamedTuple):
    source: str | None
    scope: str  # As `ranking_scope` gives it. Every term starts with it.
    terms: list[str]
    phrases: list[str]  # As `ranking_spaced` gives them. A match must have them all.
    phrase_terms: list[str]  # Any post with the phrases has these.
    rare_terms: int
    rare_by_post: Counter[int]  # How many of the rare terms each post has.
    absent: set[str]  # The terms that no visible post has.
    required: list[list[str]]  # A match has one term of each list: an author, and each tag.
    excluded: list[list[str]]  # A match does not have all the terms of any list.
    looked_up: dict[str, Any]  # By uncommon term, its row of POSTS_BY_TERM.

    @property
    def filters(self) -> list[str]:
        """What the operators ask of a match, as parts of a `tsquery`."""
        required = [f"({' | '.join(map(_quoted, terms))})" for terms in self.required]
        return required + [f"!({_any_of([terms])})" for terms in self.excluded]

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
       tsvector_to_array(ranking_words(ranking_spaced(%(quoted)s), 'ranking_every_word', false)),
       ranking_scope(%(source)s)
"""
EXCLUDED = """
SELECT tsvector_to_array(ranking_words(text, 'ranking_every_word', false))
FROM unnest(%(texts)s::text[]) text
"""
POSTS_BY_TERM = f"""
SELECT term, posts, EXISTS (SELECT FROM unnest(posts) post_id WHERE {{listed}})
FROM unnest(%(terms)s::text[]) term,
     ranking_with_terms(quote_literal(term)::tsquery, {RARE_POSTS + 1}) posts
"""


def parse(
    query: str | queries.Query, source: str | None = None, *, earlier: Words | None = None
) -> Words:
    """Stop words are terms only inside quotes, or when the query has no other words.

    Terms that the `earlier` reading of this request had are not looked up again.
    """
    query = queries.Query(query) if isinstance(query, str) else query
    quotes = '"'.join(queries.QUOTED.findall(query.text))
    parameters = {"query": query.text, "quoted": quotes, "source": source}
    [(keywords, all_words, quoted, phrase_terms, scope)] = sql.prepared(PARSE, parameters)
    terms = [scope + term for term in keywords or all_words]
    if len(terms) > MAX_TERMS:
        terms = [terms[nth * len(terms) // MAX_TERMS] for nth in range(MAX_TERMS)]
    common, known = frequencies.common_terms(), earlier.looked_up if earlier else {}
    by_term = [known[term] for term in terms if term in known]
    if new := [term for term in terms if term not in common and term not in known]:
        statement = POSTS_BY_TERM.format(listed=listed(source))
        by_term += sql.rows(statement, {"terms": new, **bound(source, None)})
    rare = [posts for _, posts, _ in by_term if len(posts) <= RARE_POSTS]
    absent = {
        term
        for term, posts, seen in by_term
        if not seen and (len(posts) <= RARE_POSTS or not _is_listed(term, source))
    }
    return Words(
        source,
        scope,
        terms,
        [phrase for phrase in quoted if phrase.strip()],
        [scope + term for term in phrase_terms],
        len(rare),
        Counter(post_id for posts in rare for post_id in posts),
        absent,
        *_filters(query, scope),
        {row[0]: row for row in by_term},
    )


def _filters(query: queries.Query, scope: str) -> tuple[list[list[str]], list[list[str]]]:
    def authors(ids: tuple[int, ...]) -> list[str]:
        return [f"{scope}@{author_id}" for author_id in ids]

    def tags(keys: tuple[str, ...]) -> list[list[str]]:
        return [[f"{scope}#{key[:TAG_LENGTH]}"] for key in keys]

    texts = sql.prepared(EXCLUDED, {"texts": list(query.excluded)}) if query.excluded else []
    excluded = [[scope + term for term in terms[:EXCLUDED_TERMS]] for (terms,) in texts if terms]
    excluded += [[author] for author in authors(query.excluded_authors)]
    required = [authors(query.authors)] if query.authors else []
    return required + tags(query.tags), excluded + tags(query.excluded_tags)


def _is_listed(term: str, source: str | None) -> bool:
    parameters = {"terms": _quoted(term), "wanted": 1, **bound(source, None)}
    return bool(phrases.check(_listed(WITH_TERMS, source), parameters, [])[0])


def listed(source: str | None) -> str:
    """The condition that the reader may see the post `post_id`. Its parameters are `bound`."""
    return visibility.by_id(visibility.listed(source), "post_id")


def bound(source: str | None, reader_id: int | None) -> dict[str, Any]:
    return {"source": source, "reader": reader_id or 0}


def with_every_term(words: Words, reader_id: int | None = None) -> list[int]:
    """The latest posts with all the terms and phrases, of those that the reader may see."""
    return latest(words, reader_id).ids


def latest(words: Words, reader_id: int | None) -> Found:
    """`with_every_term`, and whether the search for the phrases was complete."""
    return _latest(words, [words.terms], LATEST, reader_id)


# The sum keeps the planner from the index of posts.
AS_TYPED = """
SELECT ranking_spaced(%(word)s), ARRAY(
    SELECT post_id FROM ranking_word
    WHERE word = %(scope)s || ranking_fold(%(word)s) AND post_id + 0 IS NOT NULL LIMIT 1
)
"""


def as_typed(word: str, scope: str) -> tuple[str, list[int]]:
    """The word as a phrase, and a post that has it with that very ending, if there is one."""
    [(phrase, posts)] = sql.prepared(AS_TYPED, {"word": word, "scope": scope})
    return phrase, posts


def with_most_terms(words: Words, reader_id: int | None) -> Found:
    """The same for posts that may lack one term. It stands in for the search by meaning."""
    terms = words.terms
    choices = [terms]
    if 3 <= len(terms) <= 12:
        choices = [terms[:index] + terms[index + 1 :] for index in range(len(terms))]
    return _latest(words, choices, LATEST_ALONE, reader_id)


TAGGED = """
SELECT post_id FROM feed_taggedpost WHERE tag = %(tag)s AND {listed}
ORDER BY created_at DESC, post_id DESC LIMIT %(wanted)s
"""


def passing_filters(
    query: queries.Query, words: Words, wanted: int, reader_id: int | None
) -> list[int]:
    """The latest posts that the operators ask for, whatever their words."""
    if len(words.required) != 1 or words.excluded:
        return _latest(words._replace(phrases=[]), [[]], wanted, reader_id).ids
    # These indexes are in order, so they stop at enough. The word index reads every match.
    if query.authors:
        return people.latest_posts(query.authors, wanted)
    tag = visibility.tag(query.tags[0], words.source)
    parameters = {"tag": tag, "wanted": wanted, **bound(words.source, reader_id)}
    rows = sql.rows(TAGGED.format(listed=listed(words.source)), parameters)
    return [post_id for (post_id,) in rows]


# Common terms are best found by reading back from the latest post. That walk has an end, since
# they may seldom meet, and the index is then asked instead. With `=` for the scope, the planner
# might walk the primary key, through every other scope's posts.
WALKED = """
SELECT post_id FROM (
    SELECT *, sum(pg_column_size(words)) OVER (ROWS UNBOUNDED PRECEDING) spent
    FROM (
        SELECT * FROM ranking_wording WHERE scope BETWEEN %(scope)s AND %(scope)s
        ORDER BY scope DESC, post_id DESC LIMIT %(walk)s
    ) latest
) walk
WHERE CASE WHEN spent <= %(walk_budget)s THEN words @@ %(terms)s::tsquery END AND {listed}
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
    """Posts that pass the filters, with the phrases and with all the terms of any one choice."""
    if not any(choices) and not words.required:
        return Found([], 0)
    unquoted = [[term for term in terms if term not in words.phrase_terms] for terms in choices]
    if words.filters:
        # The index cannot be asked for exclusions alone.
        unquoted = choices
    parameters: dict[str, Any] = {
        "terms": _any_of(choices, words.filters),
        "unquoted": _any_of(unquoted, words.filters),
        "phrases": words.phrases,
        "scope": words.scope,
        "walk": _walk_length(words, choices, wanted),
        "walk_budget": WALK_BUDGET,
        "wanted": wanted,
        **bound(words.source, reader_id),
    }
    terms_each, source = len(choices[0]), words.source
    if parameters["walk"]:
        walked = WALKED.format(listed=listed(source))
        ids, _ = phrases.check(walked, parameters, words.phrases, budget=phrases.BUDGET // 4)
        if len(ids) == wanted:
            return Found(ids, terms_each)
    if not words.phrases:
        ids, _ = phrases.check(_listed(WITH_TERMS, source), parameters, [])
        return Found(ids, terms_each)

    indexed = _listed(WITH_NGRAMS_AND_TERMS if all(unquoted) else phrases.WITH_NGRAMS, source)
    ids, complete = phrases.check(indexed, parameters, phrases.long(words.phrases))
    if complete and len(ids) < wanted and Reindex.objects.exists():
        older, complete = phrases.check(_listed(NOT_REINDEXED, source), parameters, words.phrases)
        ids = sorted({*ids, *older}, reverse=True)[:wanted]
    return Found(ids, terms_each, complete)


def _walk_length(words: Words, choices: list[list[str]], wanted: int) -> int:
    """How many posts can be read for less than the index costs, or 0 if too few would match."""
    common = frequencies.common_terms()
    share = sum(math.prod(common.get(term, 0) for term in terms) for terms in choices)
    share *= math.prod(sum(common.get(term, 0) for term in terms) for terms in words.required)
    index_cost = MATCH_COST * share * frequencies.posts_in(words.scope)
    length = int(min(index_cost, WALK, WALK_BUDGET / frequencies.bytes_a_post()))
    return length if share * length >= wanted else 0


def _listed(posts: str, source: str | None) -> str:
    # OFFSET 0 sorts first, so that visibility is looked up only until there are enough.
    return f"""
    SELECT post_id FROM (SELECT post_id FROM ({posts}) posts ORDER BY 1 DESC OFFSET 0) latest
    WHERE {listed(source)}
    """


def _any_of(choices: list[list[str]], filters: Sequence[str] = ()) -> str:
    either = " | ".join(" & ".join(map(_quoted, terms)) for terms in choices if terms)
    return " & ".join([f"({either})", *filters] if either else filters)


def _quoted(term: str) -> str:
    return "'" + term.replace("\\", "\\\\").replace("'", "''") + "'"


WITHIN_BUDGET = """(
    SELECT *, sum(pg_column_size(words)) OVER (ORDER BY pg_column_size(words), post_id) spent
    FROM (
        SELECT post_id, (SELECT words FROM ranking_wording WHERE post_id = posts.post_id)
        FROM unnest((SELECT %(posts)s::bigint[])) posts (post_id) OFFSET 0
    ) stored
) smallest_first
"""
TERMS_FOUND = f"""
SELECT post_id, length(words) - length(ts_delete(words, %(terms)s::text[]))
FROM {WITHIN_BUDGET} WHERE spent <= %(words_budget)s
"""
PASSING = f"""
SELECT post_id FROM {WITHIN_BUDGET}
WHERE CASE WHEN spent <= %(words_budget)s THEN words @@ %(filters)s::tsquery END
"""


def among(words: Words, post_ids: list[int]) -> list[int]:
    """Those of the posts that pass the filters and have the phrases, within the budgets."""
    if words.filters:
        parameters = {
            "posts": sql.array(post_ids),
            "filters": _any_of([], words.filters),
            "words_budget": WORDS_BUDGET,
        }
        passing = {post_id for (post_id,) in sql.prepared(PASSING, parameters)}
        post_ids = [post_id for post_id in post_ids if post_id in passing]
    return phrases.among(post_ids, words.phrases) if words.phrases else post_ids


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
