"""Phrase search is exact, and no search reads more because posts are long or many."""

import random

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from engagement.storage import sql
from feed.models import Post
from ranking import tasks
from ranking.models import PostText, Reindex, Wording
from ranking.search import frequencies, phrases, reindexing, search, words
from tests import factories
from tests.ranking.posts import as_if_common, written

pytestmark = pytest.mark.usefixtures("no_model")

# It has every three words of "good morning to you", and not the four.
NEAR_MISS = "Good morning to all, a morning to you. "
LONG_VALUES_READ = """
SELECT sum(pg_stat_get_xact_tuples_fetched(reltoastrelid)
           + pg_stat_get_xact_tuples_fetched(indexrelid))::bigint * 2000
FROM pg_class JOIN pg_index ON indrelid = reltoastrelid
WHERE relname IN ('feed_post', 'ranking_wording', 'ranking_posttext')
"""


def found(query):
    return search.find(query, sort="newest").ids


def bytes_read(query):
    """How much of posts' long texts and word lists a search reads, in chunks of 2,000 bytes."""
    [(before,)] = sql.rows(LONG_VALUES_READ)
    search.find(query)
    [(after,)] = sql.rows(LONG_VALUES_READ)
    return after - before


def chinese(length, seed=0):
    choose = random.Random(seed).randrange
    return "".join(chr(0x4E00 + choose(3000)) for _ in range(length))


def as_before_the_upgrade():
    PostText.objects.all().delete()
    Reindex.objects.create(up_to=Post.objects.latest("pk").pk)


def test_a_phrase_search_does_not_read_posts_that_only_have_its_words():
    post = factories.post(body="Good morning!")
    # The few posts of a rare word are candidates, and are read within a budget.
    written(words.RARE_POSTS + 1, "morning good the bread" + "\ufdfa" * 29_900)
    assert found('"good morning"') == [post.pk]
    assert bytes_read('"good morning"') == 0


def test_signs_that_fold_to_many_words_do_not_multiply_a_post():
    post = factories.post(body="\ufdfa" * 29_900 + " good morning")
    assert len(PostText.objects.get().spaced) < 20_000
    assert found('"good morning"') == found("\ufdfa") == [post.pk]


@pytest.mark.parametrize("query", ['"good morning to you"', '"to you" "dear"', '"mornings"'])
def test_a_phrase_is_found_behind_thousands_of_posts_with_its_words(query):
    post = factories.post(body="Good morning to you, dear. Such mornings!")
    written(2_500, NEAR_MISS + "Dears.")
    written(200, post.body, hidden_at=timezone.now())
    assert search.find(query)[:4] == ([post.pk], None, False, True)


def test_a_phrase_is_found_at_the_end_of_a_post_of_15000_words():
    post = factories.post(body="a " * 14_990 + "b a a a c")
    assert (found('"a a b a a a c"'), found('"a a b a a c"')) == ([post.pk], [])


def test_a_search_that_cannot_check_every_near_miss_says_so(monkeypatch):
    monkeypatch.setattr(phrases, "BUDGET", 300_000)
    factories.post(body="Good morning to you")
    written(40, NEAR_MISS * 750)
    latest = factories.post(body="Good morning to you")
    assert search.find('"good morning to you"')[:4] == ([latest.pk], None, False, False)
    assert 0 < bytes_read('"good morning to you"') < 3 * phrases.BUDGET


def test_the_statistics_know_how_long_posts_are():
    written(25, chinese(3_000))
    sql.rows("ANALYZE ranking_wording")
    [(stored,)] = sql.rows("SELECT avg(pg_column_size(words)) FROM ranking_wording")
    assert frequencies._statistics.__wrapped__(0).bytes_a_post >= stored > 10_000


@pytest.mark.parametrize("common", [False, True])
def test_a_long_query_reads_a_bounded_part_of_long_posts(monkeypatch, common):
    monkeypatch.setattr(words, "WORDS_BUDGET", 60_000)
    monkeypatch.setattr(words, "WALK_BUDGET", 60_000)
    text = chinese(3_000)
    posts = written(25, text)
    query = text[:300]
    if common:
        shares = dict.fromkeys(words.parse(query).terms, 1)
        as_if_common(monkeypatch, shares)
    assert found(query) == found(f'"{text[-298:]}"') == posts[::-1][:20]
    assert len(words.parse(query).terms) == words.MAX_TERMS
    assert bytes_read(query) < 3 * words.WORDS_BUDGET
    assert bytes_read(text[:4] + "龍") < 3 * words.WORDS_BUDGET


WORDS = st.lists(st.sampled_from(["a", "ab", "run", "runs", "я", "7"]), min_size=1, max_size=9)


@settings(max_examples=60)
@given(st.lists(WORDS, max_size=8), WORDS.map(lambda phrase: phrase[:5]), st.booleans())
def test_a_phrase_finds_exactly_the_posts_that_have_it(texts, phrase, indexed):
    with transaction.atomic():
        texts = [*texts, phrase + phrase, [*phrase[:-1], "x", *phrase[1:]]]
        posts = {factories.post(body=",\n".join(text).upper()).pk: text for text in texts}
        if not indexed:
            as_before_the_upgrade()
        having = {
            pk for pk, text in posts.items() if f" {' '.join(phrase)} " in f" {' '.join(text)} "
        }
        assert set(found(f'"{" ".join(phrase)}"')) == having
        transaction.set_rollback(True)


@pytest.mark.parametrize(
    ("query", "matches"),
    [('"北京烤鸭"', True), ('"iphone"', True), ('"的iPhone很"', True), ('"烤鸭北京"', False)],
)
def test_a_phrase_is_found_inside_text_without_spaces(query, matches):
    factories.post(body="吃北京烤鸭时新的iPhone很好")
    assert bool(found(query)) == matches


def test_stored_posts_are_indexed_by_the_job_while_search_answers(monkeypatch):
    monkeypatch.setattr(reindexing, "BATCH_POSTS", 2)
    posts = written(5, "Доброе утро")
    as_before_the_upgrade()
    Post.objects.filter(pk=posts.pop(0)).update(body="Утро доброе")
    posts += written(1, "Доброе утро")
    for _ in range(2):
        assert found('"доброе утро"') == posts[::-1]
        assert reindexing.index_batch()
    # As a database with the C locale left it.
    Wording.objects.filter(post_id__lt=posts[0]).update(words="")
    tasks.embed()
    assert (Reindex.objects.count(), PostText.objects.count()) == (0, 6)
    assert found('"доброе утро"') == posts[::-1]
    assert len(found("утро")) == 6


def test_a_search_of_long_posts_that_wait_to_be_indexed_is_bounded_and_says_so():
    written(20, NEAR_MISS * 750)
    as_before_the_upgrade()
    assert not search.find('"you good"').complete
    tasks.embed()
    assert search.find('"you good"').complete
