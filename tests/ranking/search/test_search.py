from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.core.exceptions import ValidationError
from django.db import OperationalError
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engagement import counts
from engagement.models import LedgerEntry
from engagement.storage import sql
from feed.models import Post
from ranking.models import Embedding
from ranking.search import frequencies, queries, search, vectors, words
from tests import factories
from tests.ranking.posts import as_if_common, written

OTHER_SUBJECTS = [
    "How do I keep a sourdough starter alive?",
    "My puppy chews every shoe in the house",
    "Cheap flights from Berlin to Lisbon in spring",
    "The bicycle chain slips when I change gear",
    "Which houseplants survive in a dark room?",
    "Filing a tax return as a freelancer",
]
FILLER = "The committee met again and went through the budget line by line. " * 430


@pytest.fixture
def others(db):
    return [factories.post(body=text) for text in OTHER_SUBJECTS]


def found(query, **options):
    return search.find(query, **options).ids


def pages(query, **options):
    result = search.find(query, **options)
    yield result.ids
    while result.next_cursor:
        result = search.find(query, cursor=result.next_cursor, **options)
        yield result.ids


def days_ago(days):
    return timezone.now() - timedelta(days=days)


def set_cosine(post, query_vector, cosine):
    across = np.random.default_rng(post.pk).normal(size=len(query_vector))
    across -= across @ query_vector * query_vector
    across /= np.linalg.norm(across)
    vector = (cosine * query_vector + (1 - cosine**2) ** 0.5 * across)[np.newaxis]
    Embedding.objects.filter(post=post).update(
        vectors=vectors.pack(vector), signatures=vectors.signatures(vector)
    )


@pytest.mark.parametrize(
    ("query", "index"),
    [
        ("dog destroys footwear", 1),
        ("indoor gardening", 4),
        ("cycling", 3),
        ("low cost airline to Portugal", 2),
    ],
)
def test_a_post_is_found_by_meaning_without_a_shared_word(others, embed, query, index):
    embed()
    assert search.find(query)[:4] == ([others[index].pk], None, True, True)


def test_the_meaning_of_a_long_post_includes_its_end(others, embed):
    ending = "Our puppy keeps chewing shoes and slippers, and barks all night. " * 10
    post = factories.post(title="Minutes", body=FILLER[:6000] + ending)
    embed()
    assert post.pk in found("dog destroys footwear")


@pytest.mark.parametrize(
    "query", ["asdfghjkl", "xqzv wprtk", "zzzzzz qqqq", "8f3k2j9x", "?!", "жщшгн", "the xqzvk"]
)
def test_nonsense_finds_nothing(others, embed, query):
    factories.post(body="qwrtzp hjkl")
    factories.post(body="9f2k3j8x")
    factories.post(body="Где купить билеты на поезд?")
    embed()
    assert found(query) == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Thanks to Wojciechowska for the notes", "wojciechowska"),
        ("It failed with code XK-4471-B again", "xk-4471-b"),
        ("Lunch at the Café Müller", "cafe muller"),
        ("See <marzipan> and/or nougat/fudge", "marzipan fudge"),
        ("To be, or not to be", '"to be or not to be"'),
        ("We saw The Who live", "“the who”"),
        ("我们上周在北京吃了很好吃的烤鸭然后回家", "烤鸭"),
        ("我们上周在北京吃了很好吃的烤鸭然后回家", "鸭"),
        ("新しいiPhoneをラーメン屋でなくした", "ラーメン iphone"),
        ("ฉันชอบกินข้าวผัดมาก", "ข้าวผัด"),
        ("서울에서 김치를 먹었다", "김치"),
        ("मुझे हिन्दी पसंद है", "हिन्दी"),
        ("Friday means 🍕!", "🍕"),
    ],
)
def test_exact_words_put_a_post_first_before_and_after_it_is_embedded(others, embed, text, query):
    post = factories.post(body=text, created_at=days_ago(400))
    for rival in (
        "今天上海的天气不错我们去公园",
        "It failed with code XK-4472-C",
        "Wojciech Nowak",
    ):
        factories.likes(factories.post(body=rival), 5)
    assert found(query)[0] == post.pk
    embed()
    assert found(query)[0] == post.pk


def test_the_last_words_of_the_longest_post_are_found(others, embed):
    post = factories.post(body=FILLER + "Then the zeppelin landed.")
    embed()
    assert found("zeppelin") == found('"the zeppelin landed"') == [post.pk]


def test_a_rare_word_finds_its_post_among_common_words(embed):
    written(30, "Advice for a trip")
    post = factories.post(body=FILLER[:2000] + "Signed, Wojciechowska")
    embed()
    assert post.pk in found("Wojciechowska trip advice", limit=100)


def test_a_quoted_phrase_must_be_there_word_for_word(embed):
    post = factories.post(body="A pint of Pale\nAle, please")
    for text in ("This ale is pale", "Pale lager and dark ale", "Impale ale, pale"):
        factories.post(body=text)
    embed()
    assert found('"pale ale"') == found('"pale ale" in a pub') == [post.pk]
    assert len(found('pale "ale')) == 4


@pytest.mark.parametrize(
    ("written_as", "typed"),
    [
        ("Łódź", "Lodz"),
        ("Tromsø", "Tromso"),
        ("Straße", "Strasse"),
        ("Strasse", "STRAẞE"),
        ("\u0131ş\u0131k", "isik"),
        ("İstanbul", "istanbul"),
        ("Ærøskøbing", "aeroskobing"),
        ("Þingvellir Hafnarfjörður", "thingvellir hafnarfjordur"),
        ("cœur", "coeur"),
        ("Đà Nẵng", "da nang"),
        ("Għajnsielem", "ghajnsielem"),
        ("Gəncə", "gence"),
        ("Hawai\u02bbi", "hawaii"),
        ("Donau\u00addampfer", "donaudampfer"),
        ("ΟΔΌΣ", "οδος"),
        ("Ёлка", "елка"),
        ("المَدْرَسَةِ", "المدرسة"),
        ("أحمد", "احمد"),
        ("كتـــاب", "کتاب"),
        ("٢٠٢٤", "2024"),
        ("שָׁלוֹם", "שלום"),
        ("ज़मीन", "जमीन"),
        ("ラーメン", "らーめん"),
        ("⭐️", "⭐"),
        ("⏰", "⏰"),
        ("🇺🇸🇯🇵", "🇯🇵"),
        ("👍🏽", "👍🏿"),
    ],
)
def test_letters_are_folded_in_every_script(no_model, written_as, typed):
    post = factories.post(body=f"About {written_as} today")
    factories.post(body="About 🇵🇯 🇯🇲 today")
    assert found(typed, correct=False) == found(f'"{typed}"') == [post.pk]
    assert post.pk in found(f'"about {typed} today"')


def test_signs_are_part_of_a_languages_name(embed):
    texts = ["Learning C++17", "Learning C", "Vitamin C", "A long weekend of learning C#", "F♯"]
    plus, plain, vitamin, sharp, other = (factories.post(body=text) for text in texts)
    factories.likes(plus, 20)
    embed()
    assert found('"C++"') == found('"learning c++"') == [plus.pk]
    assert found("C#")[0] == found("learning C#")[0] == sharp.pk
    assert found("f#")[0] == other.pk
    assert set(found("C")[:2]) == {plain.pk, vitamin.pk}


@pytest.mark.parametrize(
    ("query", "related"),
    [
        ("dog", ["Puppy!", "My dog", "Labrador"]),
        ("guitar", ["Ukulele", "New strings on my Fender"]),
        ("train", ["Railway", "Trains"]),
    ],
)
def test_short_posts_do_not_match_for_being_short(embed, query, related):
    posts = [factories.post(body=text).pk for text in related]
    chatter = "ok|lol|Yes|Thanks!|Good morning|Pizza|Cat|Car|Bed|Beer|Fish|Book|Baby|a"
    for text in chatter.split("|"):
        factories.post(body=text)
    embed()
    assert found(query, sort="newest") == posts[::-1]


def test_a_corrected_query_is_searched_by_meaning(others, embed):
    posts = written(1, "My first guitar") + written(1, "New strings on my Fender")
    embed()
    assert found("gutiar") == posts


def test_inch_marks_are_not_quotes(no_model):
    post = factories.post(body="My bag is 14 by 22 inches")
    assert found('22" by 14" bag') == [post.pk]


def test_words_that_the_community_uses_are_searched_by_meaning_too(embed):
    related = factories.post(body="How to sleep after a long flight across time zones")
    written(3, "Jet lag again")
    embed()
    assert related.pk in found("jet lag")


def test_of_equal_matches_the_fresher_or_the_better_liked_is_first(embed):
    fresh, liked, plain = (
        factories.post(body="Night trains in Europe", created_at=days_ago(days))
        for days in (0, 30, 30)
    )
    embed()
    assert found("sleeper rail")[0] == fresh.pk
    factories.likes(liked, 1)
    assert found("sleeper rail") == [liked.pk, fresh.pk, plain.pk]


@pytest.mark.parametrize(("high", "low"), [(0.9, 0.6), (0.48, 0.32)])
@pytest.mark.parametrize("text", ["Night trains", "Something else"])
def test_neither_recency_nor_likes_bury_relevance(model, embed, high, low, text):
    close = factories.post(body=text, created_at=days_ago(90))
    viral = factories.post(body=text)
    factories.likes(close, 3)
    LedgerEntry.objects.create(post_id=viral.pk, likes=2_000_000)
    embed()
    set_cosine(close, model.query("night trains"), high)
    set_cosine(viral, model.query("night trains"), low)
    assert found("night trains") == [close.pk, viral.pk]


def test_each_sort_orders_the_same_matches(embed):
    exact = factories.post(body="Night trains in Europe", created_at=days_ago(90))
    liked = factories.post(body="European night trains", created_at=days_ago(60))
    recent = factories.post(body="Booking a sleeper train to Vienna")
    factories.likes(liked, 30)
    embed()
    assert {sort: found("Night trains in Europe", sort=sort) for sort in search.SORTS} == {
        "best": [liked.pk, exact.pk, recent.pk],
        "relevance": [exact.pk, liked.pk, recent.pk],
        "newest": [recent.pk, liked.pk, exact.pk],
    }


@pytest.mark.parametrize("sort", search.SORTS)
def test_extreme_dates_are_findable(embed, sort):
    dates = [datetime(year, 1, 1, tzinfo=UTC) for year in (1970, 2005, 9999)] + [days_ago(-1)]
    posts = [factories.post(body="Night trains", created_at=date).pk for date in dates]
    embed()
    assert sorted(found("sleeper rail", sort=sort)) == posts


@pytest.mark.parametrize("query", ["Night trains", "sleeper rail"])
def test_hidden_posts_do_not_empty_or_shorten_pages(embed, query):
    visible = written(30, "Taking an overnight train across Europe")
    written(200, query, hidden_at=timezone.now())
    embed()
    first, second = pages(query)
    assert (len(first), len(second)) == (20, 10)
    assert sorted(first + second) == visible


def test_deleted_posts_do_not_crowd_out_the_rest(embed):
    kept = written(3, "Taking an overnight train across Europe")
    gone = written(210, "sleeper rail")
    embed()
    found("sleeper rail")
    Post.objects.filter(pk__in=gone).delete()
    assert sorted(found("sleeper rail")) == sorted(found("sleeper rail")) == kept


def test_paging_neither_repeats_nor_skips_while_likes_move(embed):
    posts = written(50, "Night trains")
    embed()
    reader = pages("sleeper rail")
    seen = next(reader)
    factories.likes(Post.objects.get(pk=min(set(posts) - set(seen))), 5)
    for page in reader:
        seen += page
    assert sorted(seen) == posts


def test_a_search_ends_after_its_most_relevant_matches(no_model, monkeypatch):
    monkeypatch.setattr(search, "MAX_MATCHES", 25)
    written(40, "Night trains")
    assert [len(page) for page in pages("trains")] == [20, 5]


def test_without_the_model_search_works_by_words_and_says_so(no_model, others):
    assert search.find("puppies chewing")[:4] == ([others[1].pk], None, False, True)
    assert found("cheap flights to Lisbon tomorrow") == [others[2].pk]
    assert found("dog destroys footwear") == []


def test_search_outlasts_a_failed_live_count(no_model, others, monkeypatch):
    def fail(post_ids):
        raise OperationalError

    monkeypatch.setattr(counts, "live", fail)
    assert found("puppy") == [others[1].pk]


@pytest.mark.parametrize(
    ("field", "arguments"),
    [
        ("q", {"query": " "}),
        ("q", {"query": "a" * 301}),
        ("q", {"query": "a\0"}),
        ("sort", {"query": "a", "sort": "oldest"}),
        ("cursor", {"query": "a", "cursor": "1__2"}),
        ("cursor", {"query": "a", "cursor": "1_" * 300 + "1"}),
    ],
)
def test_bad_input_is_refused_by_field(field, arguments):
    with pytest.raises(ValidationError) as refusal:
        search.find(**arguments)
    assert list(refusal.value.message_dict) == [field]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text(
        st.sampled_from("\"'\\&|!():*<->%_[]. aß烤ー้")
        | st.characters(codec="utf-8", min_codepoint=1),
        max_size=20,
    )
)
def test_any_text_finds_the_post_that_it_came_from(model, user, text):
    post = factories.post(user, body=f"marker {text}")
    asked = queries.parse(f"marker {text}")
    if not (asked.excluded or asked.tags):
        assert found(f"marker {text}") == [post.pk]
    assert found(f'"marker {text.replace(chr(34), " ")}"') == [post.pk]
    post.delete()


@pytest.mark.parametrize(
    "marks", ["\u0301\u0316", "\u0591\u05b0", "\u0f73", "\uff9e\u0591", "\u0591\u034f\u05b0\ufe0f"]
)
def test_a_pile_of_marks_is_dropped_before_it_is_sorted(no_model, marks):
    post = factories.post(body="zebra crossing a" + marks * (29_000 // len(marks)) + " b")
    assert sql.rows("SELECT ranking_fold(body) FROM feed_post") == [("zebra crossing a b",)]
    assert found(f'"zebra crossing{marks * 40}"') == [post.pk]


def test_the_marks_of_real_writing_survive_folding(db):
    text = "ข้าวผัด がぎぐ 한국어 हिन्दी " * 40
    assert sql.rows("SELECT ranking_fold(%(text)s)", {"text": text}) == [(text,)]


@pytest.mark.parametrize("query", ["visa beer", '"visa beer"'])
def test_common_words_that_seldom_meet_are_found_beyond_the_walk(db, monkeypatch, query):
    monkeypatch.setattr(words, "WALK", 10)
    monkeypatch.setattr(words, "LATEST", 4)
    as_if_common(monkeypatch, {"visa": 0.9, "beer": 0.9})
    old = written(3, "visa beer")
    written(2, "visa beer", hidden_at=timezone.now())
    written(10, "visa")
    new = written(2, "visa beer")
    assert words.with_every_term(words.parse(query)) == (old + new)[::-1][:4]


@pytest.mark.parametrize(
    ("share", "posts", "bytes_a_post", "length"),
    [
        (0.2, 100_000, 250, 20_000),
        (0.02, 100_000, 250, 10_000),
        (0.01, 100_000, 250, 0),  # The index has only 1,000 to give.
        (0.01, 1_000_000, 250, 20_000),
        (0.01, 1_000_000, 1_000, 0),  # The budget would end it after 60 matches.
        (0.001, 1_000_000, 250, 0),
    ],
)
def test_the_walk_is_taken_where_it_beats_the_index(
    db, monkeypatch, share, posts, bytes_a_post, length
):
    as_if_common(monkeypatch, {"beer": share}, posts=posts, bytes_a_post=bytes_a_post)
    assert words._walk_length(words.parse("beer"), [["beer"]], 100) == length


def test_the_plan_that_postgres_settles_on_cuts_a_long_unspaced_run_once(no_model):
    sql.rows("SET LOCAL plan_cache_mode = force_generic_plan")
    # Each of these signs unfolds into six kana.
    post = factories.post(body="\u3316" * 10_000)
    assert found("メートル") == found("ト") == [post.pk]


def test_an_unknown_word_matches_nothing_by_its_spelling_on_a_large_site(embed, monkeypatch):
    post = factories.post(body="Zipline adventure operators in Jodhpur")
    embed()
    monkeypatch.setattr(frequencies, "posts_in", lambda scope: 25_000)
    assert (found("zipto"), found("ziplining tours")) == ([], [post.pk])
