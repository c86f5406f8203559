import random
from datetime import timedelta
from functools import partial

import pytest
from django.db import OperationalError
from django.utils import timezone

from engagement import counts, likes
from engagement.likes import AccountInactive
from engagement.models import Like, ParkedLike
from engagement.reconcile import runs
from engagement.storage import batches
from feed.models import Post, User
from feed.moderation import decisions, suspension, tasks
from feed.moderation.models import Decision, PendingAccount
from feed.posts import likers
from ranking.trending import trending
from tests import factories
from tests.feed.moderation.staff import Form, decide, likes_of, signed_in


def like_rows():
    return set(Like.objects.values_list("pk", "user_id", "post_id", "created_at"))


def take(kind, moderator, *rows):
    return decisions.take(kind, moderator=moderator, ids=[row.pk for row in rows], reason="Why")


@pytest.mark.django_db(transaction=True)
def test_suspending_a_ring_takes_its_likes_and_undo_gives_back_the_same_rows(desk, post):
    factories.likes(post, 2, created_at=None)
    ring = factories.likes(post, 50, created_at=timezone.now() - timedelta(days=2))
    factories.likes(post, 3)
    before, order = like_rows(), likers.page(post_id=post.pk, limit=100)
    assert likes_of(post) == 55

    decide(desk, "suspend", *ring)
    assert likes_of(post) == 5

    decide(desk, "unsuspend", *ring)
    assert likes_of(post) == 55
    assert (like_rows(), likers.page(post_id=post.pk, limit=100)) == (before, order)
    assert not runs.run(trigger="command").repairs


def test_undo_brings_back_only_the_post_that_was_live(desk, user):
    live, hidden, deleted = factories.posts(3, author=user)
    factories.likes(live, 4)
    decide(desk, "hide", hidden)
    decide(desk, "delete-post", deleted)

    decide(desk, "suspend", user)
    assert not Post.objects.filter(visible=True).exists()

    decide(desk, "unsuspend", user)
    assert list(Post.objects.filter(visible=True)) == [live]
    assert likes_of(live) == 4


def test_restoring_a_post_does_not_get_round_its_authors_suspension(desk, post):
    decide(desk, "hide", post)
    decide(desk, "suspend", post.author)
    decide(desk, "restore", post)

    assert desk.get(post.get_absolute_url()).status_code == 404


def test_sessions_and_tokens_stop_until_the_undo(desk, client, user):
    session, token = signed_in(user), factories.bearer(user)

    def let_in():
        return [
            session.get("/settings/").status_code == 200,
            client.get("/api/v1/following/", headers=token).status_code == 200,
        ]

    decide(desk, "suspend", user)
    assert let_in() == [False, False]
    decide(desk, "unsuspend", user)
    assert let_in() == [True, True]


def test_an_account_that_arrived_suspended_can_be_let_back(desk, post):
    account = factories.user(suspended_at=timezone.now())
    own = factories.post(account, author_suspended=True)
    ParkedLike.objects.create(user=account, post=post, like_id=None, created_at=None)

    decide(desk, "unsuspend", account)

    assert Post.objects.get(pk=own.pk).visible
    assert list(post.likes.values_list("user_id", "created_at")) == [(account.pk, None)]


def test_undoing_a_decision_spares_an_account_that_was_suspended_again_since(desk):
    ring = factories.users(3)
    decide(desk, "suspend", *ring)
    first = Decision.objects.get()
    decide(desk, "unsuspend", ring[0])
    decide(desk, "suspend", ring[0], reason="Something else")

    form = Form(desk.get("/admin/decide/unsuspend/", {"undo": first.pk})).values
    desk.post("/admin/decide/unsuspend/", form | {"reason": "A mistake"})

    assert list(User.objects.filter(is_active=False)) == [ring[0]]


def test_a_suspended_ring_leaves_trending_without_waiting_for_its_turn(desk, post):
    ring = factories.likes(post, 20)
    counts.refresh()
    trending.recompute()
    assert trending.page().ids == [post.pk]

    decide(desk, "suspend", *ring)
    tasks.catch_up()
    assert trending.page().ids == []

    decide(desk, "unsuspend", *ring)
    tasks.catch_up()
    assert trending.page().ids == [post.pk]


@pytest.fixture
def heavy(user, monkeypatch):
    """An account with several batches of posts and of likes."""
    monkeypatch.setattr(batches, "ROWS", 3)
    Like.objects.bulk_create(Like(user=user, post=post) for post in factories.posts(10))
    factories.posts(10, author=user)
    return user


def test_a_heavy_accounts_posts_go_at_once_and_the_worker_takes_the_rest_of_its_likes(heavy):
    suspension.mark([heavy.pk], suspended_at=timezone.now())

    assert not suspension.settle([heavy.pk], seconds=0)
    assert not heavy.posts.filter(visible=True).exists()
    assert heavy.likes.count() == 7

    tasks.catch_up()
    assert (heavy.likes.count(), PendingAccount.objects.count()) == (0, 0)


def test_an_undo_that_overtakes_a_half_done_suspension_wins(heavy, moderator):
    before = like_rows()
    suspension.mark([heavy.pk], suspended_at=timezone.now())
    suspension.settle([heavy.pk], seconds=0)

    take("unsuspend", moderator, heavy)
    tasks.catch_up()

    assert like_rows() == before
    assert heavy.posts.filter(visible=True).count() == 10


def test_the_worker_finishes_a_suspension_whose_request_timed_out(heavy, desk, monkeypatch):
    def time_out(*args, **kwargs):
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr("feed.posts.posts.lock", time_out)
        decide(desk, "suspend", heavy)
    assert "in the background" in desk.get("/admin/").text

    tasks.catch_up()
    assert (heavy.likes.count(), heavy.posts.filter(visible=True).count()) == (0, 0)


@pytest.mark.django_db(transaction=True)
def test_no_like_slips_in_behind_a_suspension(moderator, user):
    def like_all(posts):
        for post in posts:
            try:
                likes.add(user_id=user.pk, post_id=post.pk)
            except AccountInactive:
                return

    factories.at_once(
        *(partial(like_all, factories.posts(40)) for _ in range(3)),
        partial(take, "suspend", moderator, user),
    )

    assert not user.likes.exists()
    assert not runs.run(trigger="command").repairs


@pytest.mark.django_db(transaction=True)
def test_racing_suspensions_and_undos_leave_each_account_whole(moderator, monkeypatch):
    monkeypatch.setattr(batches, "ROWS", 4)
    accounts, posts = factories.users(6), factories.posts(5)
    for account in accounts:
        factories.posts(2, author=account)
        Like.objects.bulk_create(Like(user=account, post=post) for post in posts)
    before = like_rows()

    def flip(seed):
        dice = random.Random(seed)
        for _ in range(6):
            take(dice.choice(["suspend", "unsuspend"]), moderator, *dice.sample(accounts, 3))

    factories.at_once(*(partial(flip, seed) for seed in range(3)), tasks.catch_up)
    tasks.catch_up()

    active = set(User.objects.filter(is_active=True).values_list("pk", flat=True))
    assert like_rows() == {row for row in before if row[1] in active}
    assert all(post.visible == (post.author_id in active) for post in Post.objects.all())
    assert Like.objects.count() + ParkedLike.objects.count() == len(before)
