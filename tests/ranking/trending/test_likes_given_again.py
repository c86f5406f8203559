from datetime import timedelta

import pytest
from django.utils import timezone

from engagement import likes
from engagement.models import Like
from feed import deletion
from feed.counting import events
from feed.models import User
from feed.posts import posts
from ranking.models import WithdrawnLike
from ranking.trending import discounts, trending
from tests import factories

pytestmark = pytest.mark.django_db


def ago(**span):
    return timezone.now() - timedelta(**span)


def ranked(source=None):
    trending.recompute()
    return trending.page(source=source).ids


def again(post, likers):
    for liker in likers:
        likes.remove(user_id=liker.pk, post_id=post.pk)
        likes.add(user_id=liker.pk, post_id=post.pk)


@pytest.mark.parametrize("days", [3, 400, None])
def test_old_likes_that_are_given_again_do_not_make_a_post_trend(post, days):
    likers = factories.likes(post, 5, created_at=days and ago(days=days))
    for _ in range(2):
        again(post, likers)
        assert ranked() == []

    factories.likes(post, 2)
    assert ranked() == [post.pk]


def test_a_recent_like_that_is_given_again_keeps_its_age():
    renewed, more, fewer = (factories.post() for _ in range(3))
    at = ago(hours=12)
    again(renewed, factories.likes(renewed, 5, created_at=at))
    factories.likes(more, 6, created_at=at)
    factories.likes(fewer, 4, created_at=at)

    assert ranked() == [more.pk, renewed.pk, fewer.pk]


def test_relayed_likes_that_are_given_again_gain_nothing(post):
    likers = factories.likes(post, 5, created_at=ago(days=3))
    for kind in ("unlike", "like"):
        events.apply([{"type": kind, "post": post.pk, "user": each.username} for each in likers])

    assert post.likes.filter(created_at__gt=ago(hours=1)).count() == 5
    assert ranked() == []


def test_an_items_likes_that_are_given_again_gain_nothing():
    item = factories.item()
    readers = factories.likes(item, 5, created_at=ago(days=3))
    Like.objects.all().delete()
    Like.objects.bulk_create(Like(user=reader, post=item) for reader in readers)

    assert ranked("shop") == []


def test_only_an_unlike_is_remembered_and_not_for_ever(post):
    leaving, staying, suspended, _ = factories.likes(post, 4)
    again(post, [leaving, staying])
    User.objects.filter(pk=suspended.pk).update(suspended_at=timezone.now())
    likes.park([suspended.pk])
    deletion.delete_account(user_id=leaving.pk)
    posts.delete(user_id=post.author_id, post_id=post.pk)
    deletion.purge()
    assert list(WithdrawnLike.objects.values_list("user_id", flat=True)) == [staying.pk]

    WithdrawnLike.objects.update(withdrawn_at=ago(minutes=1) - discounts.WITHDRAWN_KEPT_FOR)
    trending.recompute()
    assert not WithdrawnLike.objects.exists()
