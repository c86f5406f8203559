import math
import threading

import pytest
from django.utils import timezone

from engagement import counts
from engagement.visibility import PostUnavailable
from feed.models import Mute, Post
from feed.posts import posts
from ranking import related, top
from ranking.search import matching, signatures
from tests import factories

pytestmark = pytest.mark.django_db

SUBJECT = "How do I keep my sourdough starter alive?"
CLOSE = "Feeding a sourdough starter"
LOOSE = "My first loaf of sourdough bread"
FAR = "Which tyres are best for a gravel bike?"


@pytest.fixture(autouse=True)
def searches_are_kept(monkeypatch):
    monkeypatch.setattr(related, "KEPT_SECONDS", math.inf)


@pytest.fixture
def bread(embed):
    written = [factories.post(title=title, body="") for title in (SUBJECT, LOOSE, CLOSE, FAR)]
    factories.post(body=CLOSE, parent_id=written[0].pk)
    embed()
    return written


def test_the_closest_posts_come_first_without_replies_or_unrelated_ones(bread):
    subject, loose, close, _ = bread
    first = related.page(subject.pk, limit=1)

    assert first.ids == [close.pk]
    assert related.page(subject.pk, cursor=first.next_cursor) == ([loose.pk], None)


def test_a_crowd_costs_one_search_and_still_never_sees_a_hidden_or_muted_post(
    bread, user, monkeypatch
):
    subject, loose, close, _ = bread
    related.page(subject.pk)
    monkeypatch.delattr(matching, "nearest_listed")
    Post.objects.filter(pk=close.pk).update(hidden_at=timezone.now())
    Mute.objects.create(user=user, target=loose.author, kind="block")

    assert related.page(subject.pk).ids == [loose.pk]
    assert related.page(subject.pk, reader_id=user.pk).ids == []
    with pytest.raises(PostUnavailable):
        related.page(close.pk)


def test_once_pages_have_spent_their_share_they_make_do_with_what_was_found(bread, monkeypatch):
    subject, loose, close, _ = bread
    monkeypatch.setattr(related, "KEPT_SECONDS", 0)
    related.page(subject.pk, optional=True)
    related._searches.paid_off_at = math.inf

    assert related.page(subject.pk, optional=True).ids == [close.pk, loose.pk]
    assert related.page(close.pk, optional=True).ids == []
    assert related.page(close.pk).ids == [subject.pk, loose.pk]


def test_a_page_does_not_wait_for_another_threads_search(bread):
    with related._searches.turn:
        assert related.page(bread[0].pk, optional=True).ids == []
    assert related.page(bread[0].pk, optional=True).ids


def test_a_page_does_not_wait_for_a_large_index_to_load(bread, monkeypatch):
    subject, _, close, _ = bread
    loaded = threading.Event()
    monkeypatch.setattr(signatures, "_indexes", {})
    monkeypatch.setattr(signatures, "LOAD_ROWS", 1)
    monkeypatch.setattr(related, "_search", lambda *_: loaded.wait(30) and [close.pk])

    assert related.page(subject.pk, optional=True).ids == []
    loaded.set()
    assert related.page(subject.pk).ids == [close.pk]
    assert related.page(subject.pk, optional=True).ids == [close.pk]


def test_a_post_is_searched_for_again_once_it_has_a_new_vector(bread, embed):
    subject, *_, far = bread
    related.page(subject.pk)
    Post.objects.filter(pk=subject.pk).update(title="Gravel bike tyres")
    embed()

    assert related.page(subject.pk).ids == [far.pk]


def test_posts_that_the_model_cannot_read_are_not_taken_for_each_other(embed):
    garden, _ = (factories.post(body=body) for body in ("Посадил розы в саду", "Сломался ноутбук"))
    embed()

    assert related.page(garden.pk).ids == []


def test_items_are_related_within_their_source(bread, embed):
    subject, close = (factories.item(title, title=title, body="") for title in (SUBJECT, CLOSE))
    factories.item("a", source="blog", title=CLOSE)
    embed()

    assert related.page(subject.pk, source="shop").ids == [close.pk]
    assert related.page(bread[0].pk).ids == [bread[2].pk, bread[1].pk]
    for post, source in (subject, None), (subject, "blog"), (bread[0], "shop"):
        with pytest.raises(PostUnavailable):
            related.page(post.pk, source=source)


def test_without_the_model_the_most_liked_posts_of_its_tags_are_related(no_model, user):
    bodies = ("Rye #bread", "Spelt #bread", "Wheat #Bread", "Tyres #bikes")
    subject, plain, liked, _ = (posts.create(author_id=user.pk, body=body) for body in bodies)
    factories.likes(liked, 1)
    counts.refresh()
    top.update(60)

    assert related.page(subject.pk).ids == [liked.pk, plain.pk]
