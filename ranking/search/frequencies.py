"""How common terms are, as Postgres's statistics have it. They are read again twice a minute."""

import functools
import re
import time
from typing import NamedTuple

from engagement.storage import sql

KEPT_SECONDS = 30
# A term is common if more posts than this have it. Looking those up in the index is the slow case.
COMMON_POSTS = 100

POSTS_BY_VALUE = """
SELECT value, share * (SELECT reltuples FROM pg_class WHERE oid = 'ranking_wording'::regclass)
FROM pg_stats, unnest({values}::text::text[], {shares}) _(value, share)
WHERE schemaname = current_schema() AND tablename = 'ranking_wording' AND attname = '{column}'
  AND value IS NOT NULL
"""
BY_TERM = POSTS_BY_VALUE.format(
    column="words", values="most_common_elems", shares="most_common_elem_freqs"
)
BY_SCOPE = POSTS_BY_VALUE.format(
    column="scope", values="most_common_vals", shares="most_common_freqs"
)
# The column's `avg_width` would leave out long posts, whose words are stored apart.
BYTES_A_POST = """
SELECT 1 + pg_table_size(oid) / greatest(reltuples, 1)::bigint
FROM pg_class WHERE oid = 'ranking_wording'::regclass
"""
SCOPE = re.compile("[0-9a-f]{8}:|")


class Statistics(NamedTuple):
    shares: dict[str, float]
    posts: dict[str, float]
    bytes_a_post: int


def common_terms() -> dict[str, float]:
    """Each with the share of its scope's posts that have it."""
    return _current().shares


def posts_in(scope: str) -> float:
    """About how many posts it has. One that the statistics do not know is small."""
    return max(_current().posts.get(scope, 0), 1)


def bytes_a_post() -> int:
    """About how much room a post's stored words take."""
    return _current().bytes_a_post


def _current() -> Statistics:
    return _statistics(int(time.monotonic() / KEPT_SECONDS))


@functools.lru_cache(maxsize=1)
def _statistics(period: int) -> Statistics:
    posts = dict(sql.rows(BY_SCOPE))
    shares = {
        term: having / max(posts.get(SCOPE.findall(term)[0], 0), having)
        for term, having in sql.rows(BY_TERM)
        if having > COMMON_POSTS
    }
    return Statistics(shares, posts, sql.rows(BYTES_A_POST)[0][0])
