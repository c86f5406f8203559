"""Which posts contain a query's quoted phrases. migrations/phrases.sql has the index.

The index holds every run of up to three words, so it settles shorter phrases by itself. For a
longer one it gives the posts that have each such run, and their stored text is then checked.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from engagement.storage import sql

INDEXED_WORDS = 3
# The most that one statement checks, in bytes of text: 500 of the longest posts, or 7,000 short.
BUDGET = 16_000_000
# Finding a post's row takes as long as checking this many bytes.
ROW_COST = 2_000
# Folding a text that is not stored yet takes this many times as long as checking it.
FOLD_COST = 100

WITH_NGRAMS = f"""
SELECT unnest(ranking_with_ngrams(ARRAY(
    SELECT DISTINCT unnest(ranking_ngrams(%(scope)s || phrase, words, words))
    FROM unnest(%(phrases)s::text[]) phrase,
         least(cardinality(string_to_array(btrim(phrase), ' ')), {INDEXED_WORDS}) words
))) post_id
"""

# Postgres knows a text's size without reading it. Each post beyond the budget gives a NULL.
CHECK = f"""
SELECT CASE WHEN spent <= %(budget)s THEN post_id END
FROM (
    SELECT post_id, spaced, sum({ROW_COST} + coalesce(octet_length(spaced)::bigint * %(passes)s, (
        SELECT (octet_length(title) + octet_length(body))::bigint * ({FOLD_COST} + %(passes)s)
        FROM feed_post WHERE id = post_id
    ))) OVER (ROWS UNBOUNDED PRECEDING) spent
    FROM (
        SELECT post_id, (SELECT spaced FROM ranking_posttext WHERE post_id = posts.post_id)
        FROM ({{posts}}) posts OFFSET 0
    ) texts
) costed
WHERE CASE WHEN spent > %(budget)s THEN true ELSE (
    SELECT bool_and(strpos(content, phrase) > 0)
    FROM unnest(%(checked)s::text[]) phrase, (
        -- Concatenating reads the stored text once for all the phrases.
        SELECT coalesce(spaced || '', (
            SELECT ranking_spaced(ranking_post_text(title, body)) FROM feed_post WHERE id = post_id
        )) OFFSET 0
    ) folded (content)
) END
LIMIT %(wanted)s
"""


def long(phrases: list[str]) -> list[str]:
    """Those that the index cannot settle."""
    return [phrase for phrase in phrases if len(phrase.split()) > INDEXED_WORDS]


def check(
    posts: str, parameters: Mapping[str, Any], phrases: list[str], *, budget: int | None = None
) -> tuple[list[int], bool]:
    """The first `wanted` ids that the statement `posts` gives, of posts with all the phrases.

    Also returns False if the budget ran out before there were that many.
    """
    if not phrases:
        rows = sql.rows(f"{posts} LIMIT %(wanted)s", parameters)
        return [post_id for (post_id,) in rows], True
    # A substring search may go over the text once for each time that a phrase repeats a word.
    passes = sum(max(Counter(phrase.split()).values()) for phrase in phrases)
    limits = {"checked": phrases, "passes": passes, "budget": budget or BUDGET}
    rows = sql.rows(CHECK.format(posts=posts), {**parameters, **limits})
    ids = [post_id for (post_id,) in rows if post_id is not None]
    return ids, len(ids) == len(rows)


def among(post_ids: list[int], phrases: list[str]) -> list[int]:
    """Those of the posts that have all the phrases, as far as half the budget reaches."""
    parameters = {"posts": sql.array(post_ids), "wanted": len(post_ids)}
    posts = "SELECT unnest(%(posts)s::bigint[]) post_id"
    return check(posts, parameters, phrases, budget=BUDGET // 2)[0]
