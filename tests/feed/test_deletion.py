from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from engagement import counts, likes, viewers, views
from engagement.models import HourlyTotal, Like, ParkedLike, Total, View
from engagement.reconcile import runs
from engagement.storage import batches, sql
from feed import deletion, tasks
from feed.accounts import follows
from feed.models import ApiToken, Follow, Mute, Post, User
from feed.moderation import reports
from feed.moderation.models import Entry, Report
from feed.posts import posts
from ranking.trending import trending
from tests import factories
from tests.engagement.steps import elsewhere
from tests.feed.moderation import staff

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def admin():
    return staff.signed_in(staff.moderator())


def by_its_owner(admin, account):
    account.set_password(factories.PASSWORD)
    account.save()
    staff.signed_in(account).post("/settings/delete/", {"password": factories.PASSWORD})


def on_its_admin_page(admin, account):
    admin.post(f"/admin/feed/user/{account.pk}/delete/", {"reason": "Spam"})


def in_bulk(admin, account):
    chosen = {"action": "delete-account", "_selected_action": account.pk}
    form = staff.Form(admin.post("/admin/feed/user/", chosen)).values
    admin.post("/admin/decide/delete-account/", form | {"reason": "Spam"})


@pytest.mark.parametrize("delete", [by_its_owner, on_its_admin_page, in_bulk])
def test_a_deleted_liker_leaves_the_count(admin, delete):
    post = factories.post(created_at="2020-01-01T00:00Z")
    liker, *_ = factories.likes(post, 3, created_at="2020-01-02T00:00Z")
    counts.refresh()
    assert staff.likes_of(post) == 3

    delete(admin, liker)

    assert staff.likes_of(post) == 2
    tasks.purge()
    counts.refresh()
    assert not User.objects.filter(pk=liker.pk).exists()
    assert not runs.run(trigger="command").repairs


def test_a_big_post_is_gone_at_once_and_its_rows_outlast_no_killed_worker(admin, monkeypatch):
    monkeypatch.setattr(batches, "ROWS", 100)
    post, other = factories.posts(2)
    liker, *_ = factories.likes(post, 250)
    factories.views(post, 500)
    Like.objects.create(user=liker, post=other)
    reports.file(reporter_id=liker.pk, post_id=post.pk, reason="Spam")
    counts.refresh()

    staff.decide(admin, "delete-post", post)
    assert admin.get(post.get_absolute_url()).status_code == 404
    assert deletion.purge_batch()
    assert post.likes.count() == 150

    # To Postgres, a killed worker is a connection that ends with a batch uncommitted.
    delete_some = deletion._delete_some

    def die(*args, **kwargs):
        delete_some(*args, **kwargs)
        sql.rows("SELECT pg_terminate_backend(pg_backend_pid())")

    with monkeypatch.context() as patch:
        patch.setattr(deletion, "_delete_some", die)
        with pytest.raises(OperationalError):
            deletion.purge()
    connection.close()
    assert post.likes.count() == counts.live([post.pk])[post.pk].likes == 150

    deletion.purge(seconds=60)
    counts.refresh()
    for model in (Like, View, Total, HourlyTotal):
        assert not model.objects.filter(post_id=post.pk).exists()
    assert not Report.objects.exists()
    assert list(Post.objects.all()) == [other]
    assert staff.likes_of(other) == 1
    assert Entry.objects.get().label == post.body


def test_a_heavy_account_loses_access_and_posts_at_once_and_counts_fall_as_it_goes(
    client, user, monkeypatch
):
    monkeypatch.setattr(batches, "ROWS", 4)
    liked, friend = factories.posts(10), factories.user()
    Like.objects.bulk_create(Like(user=user, post=post) for post in liked)
    factories.likes(factories.posts(10, author=user)[0], 9)
    follows.add(follower_id=user.pk, followed_id=friend.pk)
    follows.add(follower_id=friend.pk, followed_id=user.pk)
    token = factories.bearer(user)

    def counted():
        return sum(found.likes for found in counts.live([post.pk for post in liked]).values())

    deletion.delete_account(user_id=user.pk)
    assert client.get("/api/v1/following/", headers=token).status_code == 401
    assert not user.posts.filter(visible=True).exists()
    assert counted() == 6
    deletion.purge_batch()
    assert counted() == 2

    deletion.purge(seconds=60)
    assert not User.objects.filter(pk=user.pk).exists()
    assert (Like.objects.count(), Follow.objects.count(), ApiToken.objects.count()) == (0, 0, 0)
    assert Post.objects.count() == len(liked)


def test_the_mutes_of_a_deleted_account_go_in_batches(user, monkeypatch):
    monkeypatch.setattr(batches, "ROWS", 2)
    for other in factories.users(3):
        Mute.objects.create(user=other, target=user, kind=Mute.Kind.BLOCK)
        Mute.objects.create(user=user, target=other, kind=Mute.Kind.MUTE)
    deletion.delete_account(user_id=user.pk)
    left = []
    while deletion.purge_batch():
        left.append(Mute.objects.count())
    assert left == [4, 3, 1, 0, 0]


def test_the_worker_removes_the_posts_if_the_request_died_first(post):
    deletion.close_accounts([post.author_id])

    deletion.purge(seconds=0)

    assert not Post.objects.filter(visible=True).exists()


def test_deleting_a_suspended_account_leaves_nothing_to_undo(admin, post):
    [liker] = factories.likes(post, 1)
    staff.decide(admin, "suspend", liker)
    staff.decide(admin, "delete-account", liker)
    staff.decide(admin, "unsuspend", liker)
    deletion.purge(seconds=60)

    assert (staff.likes_of(post), ParkedLike.objects.count()) == (0, 0)


def test_more_deleted_accounts_than_a_batch_takes_all_go(monkeypatch):
    monkeypatch.setattr(deletion, "OWNERS_AT_ONCE", 2)
    for account in factories.users(5):
        factories.posts(3, author=account)
        deletion.delete_account(user_id=account.pk)

    factories.at_once(*[lambda: deletion.purge(seconds=60)] * 2)
    deletion.purge(seconds=60)

    assert (User.objects.count(), Post.objects.count()) == (0, 0)


@pytest.mark.parametrize("table", [Like, ParkedLike])
def test_the_purge_does_not_wait_for_a_like_that_is_being_parked_or_brought_back(post, table):
    [liker] = factories.likes(post, 1)
    if table is ParkedLike:
        likes.park([liker.pk])
    posts.delete_many([post.pk])
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        table.objects.select_for_update().get()
        elsewhere(pool, deletion.purge).result(timeout=30)
    deletion.purge()
    assert not Post.objects.exists()


def test_deleted_accounts_views_stay_in_the_count_but_leave_trending(post):
    ring = factories.users(60)
    seen = [(post.pk, viewers.account(user_id=user.pk, key=user.viewer_key)) for user in ring]
    views.record(seen, now=timezone.now())
    counts.refresh()
    trending.recompute()
    assert trending.page().ids == [post.pk]

    deletion.close_accounts([user.pk for user in ring])
    deletion.purge()
    trending.recompute()
    assert trending.page().ids == []
    assert counts.for_post(post.pk).views == 60
