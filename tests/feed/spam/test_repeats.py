import pytest
from django.core.exceptions import ValidationError

from feed.posts import posts
from tests import factories
from tests.feed.spam.steps import ADVERT, newcomer, words, write

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    "variation",
    [
        ADVERT.upper(),
        f"{ADVERT} 48213 🎉 xq",
        ADVERT.replace("watches.example/buy", "other.example/7"),
        ADVERT.replace("Cheap watches", "Ch3ap w\u0430t\u200bchés!!!"),
        ADVERT.replace("Cheap", "**C h e e e a p**"),
        ADVERT.replace("today", "now"),
        "Shipped today, the best prices anywhere, cheap watches: www.other.example",
    ],
)
def test_a_variation_from_another_new_account_is_held(new, variation):
    assert write(new, ADVERT).visible
    assert write(newcomer(), variation, format="markdown").held_for


@pytest.mark.parametrize(
    "phrase", ["Thanks!", "+1", "Welcome to the forum!", "ありがとうございます"]
)
def test_short_phrases_pass(new, post, phrase):
    assert all(write(new, phrase, reply_to=post.pk).visible for _ in range(7))


def test_a_common_sentence_passes_a_few_times(post):
    sentence = "Thanks for sharing, this is really helpful!"
    replies = [write(newcomer(), sentence, reply_to=post.pk).visible for _ in range(6)]
    assert replies == [True] * 5 + [False]


def test_the_same_link_under_new_words_is_held_the_third_time(post):
    links = ["https://a.example/x", "http://www.A.example/x/#2", "https://a.example/x?ref=3"]
    replies = [write(newcomer(), f"{words()} {link}", reply_to=post.pk) for link in links]
    assert [reply.visible for reply in replies] == [True, True, False]


def test_different_pages_of_one_host_pass(new):
    assert all(write(new, f"See https://video.example/watch?v={n}").visible for n in range(4))


def test_quoting_the_post_that_it_answers_passes(new):
    parent = write(new, ADVERT)
    assert write(newcomer(), f"> {ADVERT}\n\nSpam?", reply_to=parent.pk).visible


def test_deleting_and_posting_again_works_once(new):
    for _ in range(2):
        post = write(new, ADVERT)
        assert post.visible
        posts.delete(user_id=new.pk, post_id=post.pk)
    assert write(new, ADVERT).held_for


def test_an_edit_cannot_make_a_repeat_and_can_correct_a_copied_post(new):
    first, other = write(new, ADVERT), write(newcomer())
    with pytest.raises(ValidationError, match="nearly the same"):
        posts.edit(user_id=other.author_id, post_id=other.pk, body=ADVERT)
    write(newcomer(), ADVERT)
    posts.edit(user_id=new.pk, post_id=first.pk, title="Sale")


def test_a_copied_post_cannot_be_edited_into_another_repeat(new):
    advert = "Call 020 7946 0000 now for the cheapest loans in town"
    first = write(new, ADVERT)
    write(newcomer(), ADVERT)
    write(newcomer(), advert)
    with pytest.raises(ValidationError, match="nearly the same"):
        posts.edit(user_id=new.pk, post_id=first.pk, body=advert)


def test_a_post_that_a_moderator_deleted_cannot_be_sent_again(new):
    posts.delete_many([write(new, ADVERT).pk])
    assert write(new, ADVERT).held_for


def test_text_that_an_edit_brought_in_is_remembered(new):
    posts.edit(user_id=new.pk, post_id=write(new).pk, body=ADVERT)
    assert write(newcomer(), ADVERT).held_for
    assert write(factories.user(), ADVERT).visible
