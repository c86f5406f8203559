import pytest

from engagement.models import Like
from feed.models import Source
from ranking.models import Discount, Place
from ranking.trending import trending
from tests import factories

pytestmark = pytest.mark.django_db


def items(name, count):
    """A new source's items. They share an author, as items do."""
    scope = {"source": Source.objects.create(name=name, unlisted=True), "unlisted": True}
    return factories.posts(count, *factories.users(1, **scope), **scope)


def like(item, count, **fields):
    readers = factories.users(count, source=item.source, unlisted=True, **fields)
    Like.objects.bulk_create(Like(user=reader, post=item) for reader in readers)


def ranked(source):
    trending.recompute()
    return trending.page(source=source).ids


def test_each_source_has_a_list_of_its_own_with_no_limit_per_author(post, monkeypatch):
    monkeypatch.setattr(trending, "PLACES", 4)
    shop, blog = items("shop", 5), items("blog", 1)
    for count, item in enumerate(shop + blog):
        like(item, 9 - count)
    factories.likes(post, 2)

    assert ranked("shop") == [item.pk for item in shop[:4]]
    assert ranked("blog") == [blog[0].pk]
    assert ranked(None) == [post.pk]
    cursor = trending.page(source="shop", limit=3).next_cursor
    assert trending.page(source="shop", cursor=cursor).ids == [shop[3].pk]
    assert trending.page(source="blog", cursor=cursor).ids == []
    assert trending.explain(blog[0].pk).position == 1


def test_viewers_whom_the_key_vouches_for_beat_a_few_likes_and_anonymous_ones_do_not():
    relayed, liked, anonymous = items("shop", 3)
    factories.views(relayed, 5000, signed_in=True)
    like(liked, 3)
    factories.views(anonymous, 5000)

    assert ranked("shop") == [relayed.pk, liked.pk]
    assert trending.page(source="shop").reasons[relayed.pk] == "5,000 views in the last 6 hours"


def test_an_idle_source_stores_nothing_and_is_up_to_date():
    items("shop", 3)

    assert ranked("shop") == []
    assert trending.page(source="shop").current
    assert not Place.objects.exists()


def test_guests_likes_order_a_site_of_guests_but_do_not_outweigh_its_readers():
    few, many, vouched = items("blog", 3)
    like(few, 30, signed_up=True)
    like(many, 100, signed_up=True)
    assert ranked("blog") == [many.pk, few.pk]

    like(vouched, 3)
    assert ranked("blog") == [vouched.pk, many.pk, few.pk]


def test_a_sources_new_readers_may_all_like_the_same_items():
    shop = items("shop", 5)
    readers = factories.users(12, source=shop[0].source, unlisted=True)
    Like.objects.bulk_create(Like(user=reader, post=item) for reader in readers for item in shop)

    assert len(ranked("shop")) == 5
    assert not Discount.objects.exists()
