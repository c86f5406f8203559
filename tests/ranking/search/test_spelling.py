import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from engagement.storage import sql
from feed.models import Mute, Post
from ranking.models import Word
from ranking.search import frequencies, search, spelling, vocabulary, words
from tests import factories
from tests.ranking.posts import items, written

pytestmark = pytest.mark.usefixtures("no_model")


def corrected(query, **options):
    return search.find(query, **options).corrected


@pytest.mark.parametrize(
    ("text", "typed", "meant"),
    [
        ("Renewing a passport", "pasport", "passport"),
        ("Coffee at noon", "cofee", "coffee"),
        ("My first guitar", "gutiar", "guitar"),
        ("My first guitar", "ugitar", "guitar"),
        ("My first guitar", "guitqr", "guitar"),
        ("My first guitar", "guitarx", "guitar"),
        ("Renewing a passport", "Renewng a pasport?", "Renewing a passport?"),
        ("A week in Tromsø", "Trmoso", "Tromsø"),
        ("Новый паспорт", "новй пасморт", "новый паспорт"),
        ("في المَدْرَسَةِ", "المدسة", "المَدْرَسَةِ"),
        ("Renewing a passport", 'pasport -visa "renewing a"', 'passport -visa "renewing a"'),
    ],
)
def test_one_slip_is_corrected(text, typed, meant):
    [post] = written(1, text)
    results = search.find(typed)
    assert (results.ids, results.corrected) == ([post], meant)


def test_the_typed_words_can_be_insisted_on():
    written(1, "Renewing a passport")
    for results in (search.find("pasport", correct=False), search.find('"pasport"')):
        assert (results.ids, results.corrected) == ([], None)


def test_the_commoner_word_and_the_likelier_slip_win():
    written(1, "Zandar")
    written(3, "Zendar")
    assert corrected("zndar") == "zendar"
    written(1, "Zindlar")
    assert corrected("zindar") == "zindlar"


@pytest.mark.parametrize(
    "typed", ["pasport", "beagle", "eagles", "Marrta", "Kowalsky", "LHRR", "eagle2", "eagl.com"]
)
def test_a_correct_rare_word_is_left_alone(typed):
    written(30, "passport eagle marta kowalski lhr")
    written(1, "Pasport is the name of our band")
    factories.user("marrta", display_name="Ann Kowalsky")
    assert corrected(typed) is None


@pytest.mark.parametrize("typed", ["asdfghjkl", "pssprt", "xqzv wprtk pasport", "a" * 300])
def test_nonsense_is_not_corrected(typed):
    written(1, "passport")
    assert (corrected(typed), search.find(typed).ids) == (None, [])


def test_a_few_random_letters_are_not_taken_for_a_rare_word_of_a_large_site(monkeypatch):
    written(1, "From kbpx to Tbilisi")
    monkeypatch.setattr(frequencies, "posts_in", lambda scope: 25_000)
    assert corrected("tbilqsi") == "tbilisi"
    results = search.find("kbqx")
    assert (results.ids, results.corrected, results.suggestions) == ([], None, ("kbpx",))


def test_the_less_likely_readings_of_a_lone_word_are_offered():
    written(3, "countries")
    written(1, "counties")
    written(1, "countries and counties", hidden_at=timezone.now())
    written(1, "countoes", hidden_at=timezone.now())
    results = search.find("Countoies")
    assert (results.corrected, results.suggestions) == ("Countries", ("Counties",))
    assert search.find("countoies", correct=False).suggestions == ()


def test_a_slip_that_a_post_has_too_is_kept_and_the_common_word_is_offered():
    written(5, "passport")
    [post] = written(1, "passort")
    results = search.find("passort")
    assert (results.ids, results.corrected, results.suggestions) == ([post], None, ("passport",))
    assert search.find("passport").suggestions == ()


def test_a_slip_that_makes_an_english_word_is_kept_and_the_sites_word_is_offered():
    written(1, "bread")
    results = search.find("bred")
    assert (results.corrected, results.suggestions) == (None, ("bread",))


@pytest.mark.parametrize("typed", ["centrale", "centrlae"])
def test_a_word_is_not_lost_among_its_other_endings(typed):
    [post] = written(1, "Milano Centrale")
    written(words.LATEST_ALONE + 1, "Central Park")
    assert search.find(typed).ids[0] == post
    assert search.find("central").ids[0] != post


@pytest.mark.parametrize(
    "change",
    [
        lambda posts: posts.update(hidden_at=timezone.now()),
        lambda posts: posts.update(deleted_at=timezone.now()),
        lambda posts: posts.update(author_suspended=True),
        lambda posts: posts.update(body="Nothing to see"),
        lambda posts: posts.delete(),
    ],
)
def test_only_what_can_be_seen_is_suggested(change):
    [first], [second] = written(1, "Operation zanzibarite"), written(1, "Zanzibarite again")
    change(Post.objects.filter(pk=first))
    assert corrected("zanzibrite") == "zanzibarite"
    vocabulary.tidy(60)
    assert corrected("zanzibrite") == "zanzibarite"
    change(Post.objects.filter(pk=second))
    assert corrected("zanzibrite") is None


@pytest.mark.parametrize("count", [1, words.RARE_POSTS + 5])
def test_a_hidden_post_does_not_show_by_stopping_a_correction(count):
    written(count, "pasport", hidden_at=timezone.now())
    written(1, "passport")
    assert corrected("pasport") == "passport"


def test_a_muted_authors_words_are_not_suggested(user):
    post = factories.post(body="zanzibarite")
    Mute.objects.create(user=user, target=post.author, kind="mute")
    assert corrected("zanzibrite", reader_id=user.pk) is None


def test_each_scope_is_corrected_from_its_own_words():
    written(1, "zanzibarite")
    items(1, "zanzibarote", "shop")
    items(1, "Something else", "blog")
    assert [corrected("zanzibarte", source=source) for source in (None, "shop", "blog")] == [
        "zanzibarite",
        "zanzibarote",
        None,
    ]
    assert corrected("zanzibarite", source="shop") == "zanzibarote"


@pytest.mark.parametrize("write", [written, items])
def test_the_vocabulary_forgets_what_no_post_has(write):
    [gone] = write(1, " ".join(["kept"] + [f"gone{a}{b}" for a in "abcdefg" for b in "abcdefg"]))
    [kept], [edited] = write(1, "Kept"), write(1, "before same")
    Post.objects.filter(pk=gone).delete()
    Post.objects.filter(pk=edited).update(body="after same")
    vocabulary.tidy(60)
    stored = [(word.word.split(":")[-1], word.post_id) for word in Word.objects.order_by("word")]
    assert stored == [("after", edited), ("kept", kept), ("same", edited)]


def test_a_correction_reads_no_more_of_a_large_vocabulary():
    written(1, "passport")
    sql.rows("INSERT INTO ranking_word (word) SELECT 'pas' || n FROM generate_series(1, 20000) n")
    read = """
    SELECT pg_stat_get_xact_tuples_returned('ranking_word'::regclass)
         + pg_stat_get_xact_tuples_returned('word_by_spelling'::regclass)
         + pg_stat_get_xact_tuples_returned('word_by_post'::regclass)
    """
    [(before,)] = sql.rows(read)
    assert corrected("pasport") == "passport"
    assert sql.rows(read)[0][0] - before < 100


@given(st.sampled_from(["abcde", "абвгд"]).flatmap(lambda s: st.text(s, min_size=3)), st.data())
def test_every_slip_leads_back_to_its_word(word, data):
    at = data.draw(st.integers(0, len(word) - 1))
    letter = chr(ord(word[0]) + 1)
    before, this, after = word[:at], word[at], word[at + 1 :]
    for middle in (after, letter + after, letter + this + after, after[:1] + this + after[1:]):
        assert (word in spelling.slips(before + middle)) == (before + middle != word)
