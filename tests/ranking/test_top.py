import random
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from engagement import counts
from engagement.models import CarriedViews, Like
from feed.models import Mute, Post
from ranking import top
from ranking.models import StaleStanding, Standing
from tests import factories

pytestmark = pytest.mark.django_db


def rank():
    counts.refresh()
    top.update(60)


def liked(count, *, days=0, author=None, **fields):
    post = factories.post(author, created_at=timezone.now() - timedelta(days=days), **fields)
    factories.likes(post, count)
    return post.pk


def walk(between=lambda: None, **query):
    ids, cursor = [], None
    while True:
        page = top.page(cursor=cursor, **query)
        ids += page.ids
        if not (cursor := page.next_cursor):
            return ids
        between()


def test_every_list_is_in_the_order_of_the_exact_counts():
    chance, now, authors = random.Random(1), timezone.now(), factories.users(3)
    posts = []
    for _ in range(60):
        age = timedelta(days=chance.choice([0.5, 1.1, 6.9, 7.1, 29, 31, 364, 366, 4000]))
        tags = chance.sample(["hops", "malt"], chance.randrange(3))
        post = factories.post(chance.choice(authors), created_at=now - age, tags=tags)
        post.counts = {"likes": chance.randrange(5), "views": chance.randrange(9)}
        factories.likes(post, post.counts["likes"])
        factories.views(post, post.counts["views"])
        posts.append(post)
    rank()

    for period, length in top.PERIODS.items():
        for by in top.COUNTS:
            for tag, author in (None, None), ("hops", None), (None, 0), ("malt", 1):
                author_id = None if author is None else authors[author].pk
                expected = [
                    post.pk
                    for post in sorted(posts, key=lambda p: (p.counts[by], p.pk), reverse=True)
                    if (length is None or now - post.created_at < length)
                    and tag in (None, *post.tags)
                    and author_id in (None, post.author_id)
                ]
                assert expected
                assert walk(period=period, by=by, tag=tag, author_id=author_id) == expected


def test_paging_neither_repeats_nor_skips_a_post_whose_count_changes():
    ids = [liked(count) for count in (6, 5, 4, 3, 2, 1)]
    rank()

    def swap_the_ends():
        Like.objects.filter(post=ids[0]).delete()
        factories.likes(Post.objects.get(pk=ids[-1]), 9)
        rank()

    assert walk(swap_the_ends, limit=2) == [*ids[:2], ids[-1], *ids[2:-1]]


def test_a_post_leaves_its_period_on_time_and_stays_in_the_longer_ones(monkeypatch):
    ageing, young = liked(2, days=6.9), liked(1)
    rank()
    later = timezone.now() + timedelta(days=0.2)
    monkeypatch.setattr(timezone, "now", lambda: later)

    assert top.page(period="week").ids == [young]
    top.update(60)
    assert top.page(period="month").ids == [ageing, young]
    assert Standing.objects.get(post_id=ageing).band == list(top.PERIODS).index("month")


def test_carried_views_count(post):
    factories.views(other := factories.post(), 3)
    CarriedViews.objects.create(post=post, views=4)
    rank()

    assert top.page(by="views").ids == [post.pk, other.pk]


def test_hidden_and_muted_posts_are_gone_at_once_and_the_page_stays_full(user):
    loud = factories.user()
    hidden, muted, *rest = liked(4), liked(3, author=loud), liked(2), liked(1)
    liked(9, parent_id=hidden)
    rank()
    Post.objects.filter(pk=hidden).update(hidden_at=timezone.now())
    Mute.objects.create(user=user, target=loud, kind="mute")

    assert top.page(reader_id=user.pk, limit=2) == (rest, None)
    rank()
    Post.objects.filter(pk=hidden).update(hidden_at=None)
    rank()
    assert top.page().ids == [hidden, muted, *rest]


def test_new_tags_move_a_post_and_deleting_it_leaves_no_row():
    post = liked(1, tags=["hops"])
    rank()
    Post.objects.filter(pk=post).update(tags=["malt"])
    rank()

    assert (top.page(tag="hops").ids, top.page(tag="malt").ids) == ([], [post])
    Post.objects.filter(pk=post).delete()
    rank()
    assert not Standing.objects.exists()


def test_each_source_has_its_own_top():
    post = liked(1, tags=["red"])
    shop, blog = factories.item("a", tags=["red"]), factories.item("a", source="blog", tags=["red"])
    rank()

    for tag in None, "red":
        lists = [top.page(source=source, tag=tag).ids for source in (None, "shop", "blog")]
        assert lists == [[post], [shop.pk], [blog.pk]]
    assert top.page(author_id=shop.author_id).ids == []


def test_the_job_rewrites_only_what_changed_and_the_latest_change_first(monkeypatch):
    *_, last = posts = factories.posts(5)
    rank()
    factories.likes(posts[0], 1)
    counts.refresh()
    factories.likes(last, 2)
    counts.refresh()
    monkeypatch.setattr(top, "BATCH_POSTS", 1)

    assert StaleStanding.objects.count() == 2
    top.update(0)
    assert list(Standing.objects.filter(likes__gt=0).values_list("post_id")) == [(last.pk,)]


def test_the_list_ends_after_its_places(monkeypatch):
    monkeypatch.setattr(top, "PLACES", 5)
    factories.posts(8)
    rank()

    assert len(walk(limit=2)) == 5


@pytest.mark.parametrize(
    "query",
    [{"period": "decade"}, {"by": "id"}, {"cursor": "x"}, {"cursor": "f" * 16}, {"cursor": "1_"}],
)
def test_bad_input_is_named(query):
    with pytest.raises(ValidationError) as refusal:
        top.page(**query)
    assert refusal.value.message_dict.keys() == query.keys()
