"""Keeps the words that posts use, from which slips are corrected.

The triggers in migrations/forgiving.sql add each new word to `Word`, with a post that has it.
"""

from engagement.storage import batches, sql

BATCH_WORDS = 20

# The latest post is the likeliest to outlast the rest of an account or an import.
TIDY = f"""
WITH orphans AS (
    SELECT id, word FROM ranking_word WHERE post_id IS NULL
    ORDER BY post_id LIMIT {BATCH_WORDS} FOR UPDATE SKIP LOCKED
), heirs AS MATERIALIZED (
    SELECT id, CASE WHEN (
        SELECT count(post_id) FROM ranking_word WHERE word = orphans.word
    ) = 0 THEN (
        SELECT max(post_id) FROM unnest(ranking_with_ngrams(ranking_ngrams(
            regexp_replace(word, '^(.*:)?(.*)', '\\1 \\2 ') COLLATE "default", 1, 1
        ))) post_id
    ) END post_id
    FROM orphans
), kept AS (
    UPDATE ranking_word SET post_id = heirs.post_id FROM heirs
    WHERE ranking_word.id = heirs.id AND heirs.post_id IS NOT NULL
), dropped AS (
    DELETE FROM ranking_word WHERE id = ANY(ARRAY(SELECT id FROM heirs WHERE post_id IS NULL))
)
SELECT count(*) FROM heirs
"""


def tidy(seconds: float) -> None:
    """Give each word whose post was edited or deleted another, or drop it if no post has it."""
    batches.repeat(lambda: sql.rows(TIDY) == [(BATCH_WORDS,)], seconds)
