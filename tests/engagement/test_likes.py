from functools import partial

import pytest
from django.db import connection, transaction
from django.db.models.functions import Now
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engagement import counts, likes
from engagement.likes import Intent
from engagement.models import Like
from engagement.visibility import PostUnavailable
from feed.models import Post, User
from feed.posts import posts
from tests import factories

pytestmark = pytest.mark.django_db(transaction=True)


def test_liking_and_unliking_are_idempotent(user, post):
    factories.likes(post, 3)
    ids = {"user_id": user.pk, "post_id": post.pk}
    assert [likes.add(**ids), likes.add(**ids), likes.remove(**ids), likes.remove(**ids)] == [
        (True, True, 4),
        (True, False, 4),
        (False, True, 3),
        (False, False, 3),
    ]


def test_an_unlike_shows_at_once_with_no_refresh(post):
    likers = factories.likes(post, 5)
    counts.refresh()
    assert likes.remove(user_id=likers[0].pk, post_id=post.pk).like_count == 4
    assert counts.for_list([post.pk])[post.pk] == (4, 0, "display", 0)
    assert counts.for_post(post.pk) == (4, 0, "live", 0)


@pytest.mark.parametrize(
    "reason", [{"hidden_at": Now()}, {"deleted_at": Now()}, {"author_suspended": True}]
)
@pytest.mark.parametrize("action", [likes.add, likes.remove])
def test_a_post_out_of_sight_takes_no_change(user, post, reason, action):
    Post.objects.update(**reason)
    with pytest.raises(PostUnavailable):
        action(user_id=user.pk, post_id=post.pk)


def test_a_suspended_account_cannot_like(user, post):
    User.objects.filter(pk=user.pk).update(suspended_at=Now())
    with pytest.raises(likes.AccountInactive):
        likes.add(user_id=user.pk, post_id=post.pk)
    assert not Like.objects.exists()


def test_twenty_likes_at_once_from_one_account_are_one_like(user, post):
    results = factories.at_once(*[partial(likes.add, user_id=user.pk, post_id=post.pk)] * 20)
    assert sum(result.changed for result in results) == 1
    assert counts.for_list([post.pk])[post.pk].likes == Like.objects.count() == 1


def test_likes_wait_neither_for_each_other_nor_for_an_open_edit():
    first, second = factories.posts(2)
    accounts = factories.users(2000)

    def click(share, order):
        connection.cursor().execute("SET lock_timeout = '2s'")
        for account in share:
            for post in order:
                likes.add(user_id=account.pk, post_id=post.pk)
        for account in share[: len(share) // 4]:
            likes.remove(user_id=account.pk, post_id=first.pk)

    with transaction.atomic():
        posts.edit(user_id=first.author_id, post_id=first.pk, body="Held open")
        orders = [(first, second), (second, first)] * 2
        factories.at_once(*[partial(click, accounts[n::4], orders[n]) for n in range(4)])

    for read in (counts.live, counts.for_list):
        found = read([first.pk, second.pk])
        assert (found[first.pk].likes, found[second.pk].likes) == (1500, 2000)


def test_a_like_that_is_rolled_back_never_shows(user, post):
    with transaction.atomic():
        assert likes.add(user_id=user.pk, post_id=post.pk).like_count == 1
        transaction.set_rollback(True)
    assert counts.for_list([post.pk])[post.pk].likes == 0


def test_parked_likes_come_back_with_their_times_and_places(post):
    likers = factories.likes(post, 4)
    rows = Like.objects.order_by("id").values("id", "user", "post", "created_at")
    before = list(rows.all())
    ring = [likers[0].pk, likers[2].pk]
    assert likes.park(ring) == [post.pk, post.pk]
    assert counts.for_post(post.pk).likes == 2
    assert likes.unpark(ring) == [post.pk, post.pk]
    assert list(rows.all()) == before
    assert counts.for_post(post.pk).likes == 4


def test_an_unlike_during_an_undo_is_not_undone(post):
    single, relayed, _ = likers = factories.likes(post, 3)
    likes.park([liker.pk for liker in likers])
    likes.remove(user_id=single.pk, post_id=post.pk)
    likes.apply([Intent(relayed.pk, post.pk, liked=False)])
    assert likes.unpark([liker.pk for liker in likers]) == [post.pk]


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1), st.booleans())), max_size=3)
)
def test_a_batch_has_the_effect_of_its_intents_in_order(batches):
    accounts, targets = factories.users(2), factories.posts(2)
    model = set()
    for batch in batches:
        intents = [Intent(accounts[a].pk, targets[p].pk, liked) for a, p, liked in batch]
        changed = 0
        for user_id, post_id, liked, _ in intents:
            changed += ((user_id, post_id) in model) != liked
            (model.add if liked else model.discard)((user_id, post_id))
        assert likes.apply(intents) == changed
        assert set(Like.objects.filter(post__in=targets).values_list("user", "post")) == model
