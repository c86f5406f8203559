"""The community and each source are searched apart."""

import pytest

from engagement.storage import sql
from ranking.search import frequencies, search, words
from tests.ranking.posts import items, written

ROWS_READ = """
SELECT sum(pg_stat_get_xact_tuples_fetched(oid) + pg_stat_get_xact_tuples_returned(oid))::bigint
FROM pg_class WHERE relname IN ('wording_words', 'wording_by_scope', 'posttext_ngrams')
"""
QUERIES = [
    "trains",
    '"night trains"',
    '"night trains in europe"',
    "sleeper rail",
    "#rail",
    "trians",
]


def write(source, count, body):
    return (
        items(count, body, source, tags=["rail"]) if source else written(count, body, tags=["rail"])
    )


@pytest.mark.parametrize(("small", "large"), [("shop", None), (None, "shop"), ("shop", "blog")])
def test_a_small_scope_gets_full_results_beside_a_large_one(embed, small, large):
    few = write(small, 3, "Night trains in Europe")
    many = write(large, 210, "Night trains in Europe, by sleeper rail")
    embed()
    for query in QUERIES:
        assert sorted(search.find(query, source=small).ids) == few
        others = search.find(query, source=large).ids
        assert len(others) == 20
        assert set(others) <= set(many)
    assert search.find("trains", source="unknown").ids == []


@pytest.mark.parametrize(("small", "large"), [("shop", None), (None, "shop")])
def test_a_search_reads_no_index_entry_of_another_scope(no_model, small, large):
    def rows_read():
        [(before,)] = sql.rows(ROWS_READ)
        for query in QUERIES:
            search.find(query, source=small)
        return sql.rows(ROWS_READ)[0][0] - before

    write(small, 3, "Night trains in Europe")
    before = rows_read()
    write(large, 300, "Night trains in Europe")
    assert rows_read() < before + 100


def test_a_term_is_common_by_its_share_of_its_own_scope(db):
    written(600, "trains")
    items(150, "trains")
    sql.rows("ANALYZE ranking_wording")
    statistics = frequencies._statistics.__wrapped__(0)
    scope = words.parse("trains", "shop").scope
    assert statistics.posts == pytest.approx({"": 600, scope: 150}, rel=0.01)
    assert statistics.shares["train"] == pytest.approx(1)
    assert statistics.shares[f"{scope}train"] == pytest.approx(1)
