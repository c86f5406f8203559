from functools import partial

import pytest
from django.db import transaction
from django.db.models.functions import Now
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engagement import counts
from engagement.models import Like
from feed import deletion
from feed.accounts import follows, totals
from feed.models import Follow, Post, User
from feed.moderation import suspension
from tests import factories


def counted(user_id):
    theirs = Post.objects.filter(author_id=user_id, visible=True)
    return (
        theirs.filter(parent_id=None).count(),
        Like.objects.filter(post__in=theirs).count(),
        Follow.objects.filter(followed_id=user_id, follower__is_active=True).count(),
        Follow.objects.filter(follower_id=user_id).count(),
    )


def suspend(user_id, at):
    with transaction.atomic():
        list(User.objects.select_for_update().filter(pk=user_id))
        suspension.mark([user_id], suspended_at=at)
    suspension.settle([user_id])


def act(name, one, other, post):
    posts = Post.objects.filter(pk=post)
    match name:
        case "post" | "reply":
            Post.objects.create(author=one, body="Hi", parent_id=post if name == "reply" else None)
        case "like" if posts.exists():
            Like.objects.get_or_create(user=one, post_id=post)
        case "unlike":
            Like.objects.filter(post_id=post).delete()
        case "hide" | "restore":
            posts.update(hidden_at=Now() if name == "hide" else None)
        case "remove in SQL":
            posts.delete()
        case "follow" if one != other:
            follows.add(follower_id=one.pk, followed_id=other.pk)
        case "unfollow":
            Follow.objects.filter(follower=other).delete()
        case "suspend" | "undo":
            suspend(other.pk, Now() if name == "suspend" else None)
        case "delete account":
            deletion.delete_account(user_id=other.pk)
            deletion.purge()
        case "remove account in SQL":
            User.objects.filter(pk=other.pk).delete()
        case "refresh":
            counts.refresh()
            totals.refresh()


ACTIONS = ["post", "reply", "like", "like", "unlike", "hide", "restore", "remove in SQL", "follow"]
ACTIONS += [
    "follow",
    "unfollow",
    "suspend",
    "undo",
    "delete account",
    "remove account in SQL",
    "refresh",
]
STEP = st.tuples(st.sampled_from(ACTIONS), *[st.integers(0, 3)] * 3)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEP, min_size=8, max_size=20))
def test_totals_equal_a_plain_count_whatever_happens(db, steps):
    with transaction.atomic():
        people = factories.users(4)
        posts = [factories.post(person).pk for person in people]
        for number, person in enumerate(people):
            act("like", person, None, posts[number - 1])
            act("follow", person, people[number - 1], None)
        act("refresh", None, None, None)
        for name, one, other, post in steps:
            active, left = list(User.objects.filter(is_active=True)), list(User.objects.all())
            if active:
                act(name, active[one % len(active)], left[other % len(left)], posts[post])
        ids = list(User.objects.values_list("pk", flat=True))
        at_once = totals.read(ids)
        act("refresh", None, None, None)
        assert totals.read(ids) == {pk: counted(pk) for pk in ids}
        for pk in ids:
            assert at_once[pk]._replace(likes=0) == totals.Totals(*counted(pk))._replace(likes=0)
        transaction.set_rollback(True)


@pytest.mark.django_db(transaction=True)
def test_unfollowing_during_a_suspension_takes_one_follower_away_and_not_two():
    star = factories.user()
    for fan in factories.users(15):
        follows.add(follower_id=fan.pk, followed_id=star.pk)
        unfollow = partial(follows.remove, follower_id=fan.pk, followed_id=star.pk)
        factories.at_once(unfollow, partial(suspend, fan.pk, Now()), totals.refresh)
        assert totals.read([star.pk])[star.pk].followers == 0
