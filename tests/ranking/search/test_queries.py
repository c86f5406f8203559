"""-word, @author and #tag, and the people whom a query names."""

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from feed.models import Mute, Post, Source
from ranking import tasks
from ranking.models import Reindex, Word, Wording
from ranking.search import matching, queries, search, words
from tests import factories
from tests.ranking.posts import as_if_common, written


def found(query, **options):
    return sorted(search.find(query, limit=100, **options).ids)


@pytest.fixture
def marta(db):
    return factories.user("marta", display_name="Marta Łukasik")


@pytest.mark.parametrize("exclusion", ["-car", "-Cars", '-"fast car"', "-#cars", "-@dealer"])
def test_what_is_excluded_is_found_neither_by_words_nor_by_meaning(embed, exclusion):
    dealer = factories.user("dealer")
    cats = written(1, "A jaguar hunts in the jungle") + written(1, "Leopards and panthers")
    written(30, "The Jaguar is a fast car", author=dealer, tags=["cars"])
    embed()
    assert found(f"jaguar {exclusion}") == found(f"{exclusion} jaguar") == cats
    assert found(f'"jaguar" {exclusion}') == cats[:1]
    assert found(exclusion) == []


@pytest.mark.parametrize(
    "text", ["-5 degrees", "e-mail", "a - b", "git --force", "ann@example.com", "#1", '"a -b #c"']
)
def test_other_signs_are_text(db, text):
    assert queries.parse(text).text == text


@pytest.mark.parametrize("operator", ["@marta", "@MARTA,", "#Rail", "#rail @marta"])
def test_an_author_or_a_tag_narrows_words_phrases_and_meaning(embed, marta, monkeypatch, operator):
    monkeypatch.setattr(matching, "NEAREST_TO_FILTER", 5)
    trains = written(1, "Night trains in Europe", author=marta, tags=["rail"])
    bread = written(1, "Sourdough bread", author=marta, tags=["food", "rail"])
    written(1, "Night trains", author=marta, tags=["rail"], hidden_at=timezone.now())
    written(10, "Night trains and sleeper rail, says @marta")
    embed()
    for query in ("trains", '"night trains"', "sleeper rail", "trians"):
        assert found(f"{operator} {query}") == trains
    assert found(operator) == trains + bread
    assert found(f"{operator} -bread") == trains


def test_a_match_has_any_of_the_authors_and_all_of_the_tags(no_model, marta, user):
    hers = written(1, "One", author=marta, tags=["a", "it's"])
    theirs = written(1, "Two", author=user, tags=["a"])
    written(1, "Three")
    assert found(f"@marta @{user.username}") == found("#a") == hers + theirs
    assert found("#a #it's") == hers
    assert found("#a #b\\c") == []


def test_a_change_of_tags_counts_at_once(no_model, post):
    Post.objects.update(tags=["rail"])
    assert found("#rail") == [post.pk]
    Post.objects.update(tags=[])
    assert found("#rail") == []


def test_an_unknown_name_is_looked_for_in_the_text(no_model):
    written(1, "A print stylesheet")
    assert found("@media print") == []
    post = written(1, "Use @media print")
    assert found("@media print") == post


def test_too_many_operators_are_refused(db):
    with pytest.raises(ValidationError, match="at most 10"):
        search.find("visa" + " -a" * 11)


@pytest.mark.parametrize(
    "query", ["marta", "@marta", "Marta Łukasik", "marta lukasik", "Lukasik", "lukasik marta"]
)
def test_a_name_finds_the_person_and_their_posts(embed, marta, query):
    hers = written(2, "Sourdough bread", author=marta)
    for text in ("Maria", "Malta", "Thanks, Martina", "Lukas"):
        factories.post(body=text)
    embed()
    results = search.find(query)
    assert (results.people, sorted(results.ids[:2]), results.corrected) == ((marta.pk,), hers, None)


def test_a_name_of_ordinary_words_does_not_empty_a_search_for_them(embed):
    theirs = written(1, "Tax returns", author=factories.user(display_name="Indoor Gardening"))
    plants = written(1, "Which houseplants survive in a dark room?")
    embed()
    assert found("indoor gardening") == theirs + plants


def test_a_whole_name_comes_before_a_part(no_model):
    parts = [factories.user(name).pk for name in ("ann_b", "annie", "ann84")]
    whole = [factories.user("x", display_name="ANN").pk, factories.user("Ann").pk]
    assert search.find("ann").people == (whole[1], whole[0], parts[0])


def test_a_word_that_posts_use_does_not_bring_the_posts_of_all_who_are_called_so(no_model):
    lover = factories.user(display_name="Dog Lover")
    written(1, "Tax returns", author=lover)
    dogs = written(3, "My dog")
    assert (search.find("dog").people, found("dog")) == ((lover.pk,), dogs)


def test_readers_of_a_source_and_muted_or_suspended_members_are_not_found(no_model, marta, user):
    shop = Source.objects.create(name="shop", unlisted=True)
    factories.user("shopper", display_name="Marta", source=shop, unlisted=True)
    factories.user("marta2", display_name="Marta", suspended_at=timezone.now())
    Mute.objects.create(user=user, target=marta, kind="mute")
    assert search.find("marta").people == (marta.pk,)
    assert search.find("marta", reader_id=user.pk).people == ()
    for query in ("shopper", "@shopper", "@marta2"):
        assert search.find(query).people == ()
    assert search.find("marta", source="shop").people == ()


def test_a_common_author_is_found_by_the_walk_and_beyond_it(no_model, marta, monkeypatch):
    monkeypatch.setattr(words, "LATEST_ALONE", 3)
    as_if_common(monkeypatch, {f"@{marta.pk}": 0.9})
    hers = written(4, "Hers", author=marta)
    written(5, "Another's")
    assert found("@marta") == found("@marta -word") == hers[1:]
    monkeypatch.setattr(words, "WALK", 6)
    assert found("@marta -word") == hers[1:]


def test_an_upgrade_indexes_stored_posts_again_and_says_what_waits(no_model, marta):
    post = written(1, "A passport for Łódź", author=marta)
    Wording.objects.update(words="a for passport łodz")
    Word.objects.all().delete()
    Reindex.objects.create(up_to=post[0])
    assert search.find("passport")[:4] == (post, None, False, True)
    assert not search.find("@marta passport").complete
    tasks.embed()
    assert found("@marta -word") == found("lodz") == found("pasport") == post
    assert search.find("@marta passport").complete
