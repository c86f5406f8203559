import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.utils import timezone

from engagement import likes
from engagement.models import Like
from engagement.storage import batches, sql
from feed import deletion
from feed.models import Mute, User
from feed.notifications import delivery
from feed.notifications.models import Event, LikeRange, Notification
from tests import factories
from tests.feed.notifications.steps import lines, listed, names, read, run_jobs


def test_likes_are_one_line_with_the_true_number(post, monkeypatch):
    monkeypatch.setattr(batches, "ROWS", 50)
    likers = factories.likes(post, 230)
    likes.add(user_id=post.author_id, post_id=post.pk)
    assert lines(post.author) == [("like", 230, True)]
    assert names(listed(post.author)[0]) == [liker.username for liker in likers[:-4:-1]]
    assert Event.objects.count() == 230


def test_a_like_that_is_taken_back_drops_out_at_once(post):
    first, second = factories.likes(post, 2)
    run_jobs()
    likes.remove(user_id=second.pk, post_id=post.pk)
    [notice] = listed(post.author)
    assert (notice.count, names(notice)) == (1, [first.username])
    likes.remove(user_id=first.pk, post_id=post.pk)
    assert listed(post.author) == []


def test_a_line_is_read_again_when_its_only_new_like_is_taken_back(post, user):
    factories.likes(post, 1)
    read(post.author)
    likes.add(user_id=user.pk, post_id=post.pk)
    assert lines(post.author) == [("like", 2, True)]
    likes.remove(user_id=user.pk, post_id=post.pk)
    assert lines(post.author) == [("like", 1, False)]


@pytest.mark.parametrize("seen", [False, True])
def test_liking_again_is_news_only_until_it_has_been_seen(post, user, seen):
    likes.add(user_id=user.pk, post_id=post.pk)
    read(post.author) if seen else run_jobs()
    for _ in range(2):
        likes.remove(user_id=user.pk, post_id=post.pk)
        assert lines(post.author) == []
        likes.add(user_id=user.pk, post_id=post.pk)
        assert lines(post.author) == [("like", 1, not seen)]


def test_quiet_likes_notify_nobody_but_are_in_the_number(post):
    factories.likes(post, 3, quiet=True)
    assert lines(post.author) == []
    factories.likes(post, 1)
    assert lines(post.author) == [("like", 4, True)]


def test_likes_from_before_the_upgrade_notify_nobody(db):
    call_command("migrate", "notifications", "zero", verbosity=0)
    post = factories.post()
    factories.likes(post, 2)
    call_command("migrate", "notifications", verbosity=0)
    assert lines(post.author) == []
    factories.likes(post, 1)
    assert lines(post.author) == [("like", 3, True)]


def test_parked_likes_drop_out_and_come_back_as_no_news(post):
    [liker] = factories.likes(post, 1)
    run_jobs()
    User.objects.filter(pk=liker.pk).update(suspended_at=timezone.now())
    assert listed(post.author) == []
    likes.park([liker.pk])
    assert lines(post.author) == []
    User.objects.filter(pk=liker.pk).update(suspended_at=None)
    likes.unpark([liker.pk])
    assert lines(post.author) == [("like", 1, False)]


def test_a_deleted_accounts_like_drops_out(post):
    _, leaver = factories.likes(post, 2)
    run_jobs()
    deletion.delete_account(user_id=leaver.pk)
    assert lines(post.author) == [("like", 1, True)]


def test_a_muted_like_is_no_news_and_not_in_the_number(post, user):
    [other] = factories.likes(post, 1)
    read(post.author)
    Mute.objects.create(user=post.author, target=user, kind="mute")
    likes.add(user_id=user.pk, post_id=post.pk)
    Mute.objects.create(user=post.author, target=user, kind="block")
    assert lines(post.author) == [("like", 1, False)]
    assert names(listed(post.author)[0]) == [other.username]
    Mute.objects.all().delete()
    assert lines(post.author) == [("like", 2, False)]


def test_the_job_leaves_readers_nothing_undone_to_step_over(post, user, monkeypatch):
    monkeypatch.setattr(batches, "ROWS", 8)
    factories.likes(post, 1)
    ring = factories.likes(post, 30)
    muted_only = factories.post(post.author)
    likes.add(user_id=user.pk, post_id=muted_only.pk)
    run_jobs()
    Like.objects.filter(user__in=ring).delete()
    Mute.objects.create(user=post.author, target=user, kind="mute")
    run_jobs()
    assert Event.objects.filter(counted=True).count() == 1
    assert [line.post_id for line in Notification.objects.filter(count__gt=0)] == [post.pk]


WRITES = "SELECT sum(n_tup_ins + n_tup_upd) FROM pg_stat_xact_user_tables WHERE relname ~ '^notif'"


def test_a_like_writes_nothing_for_notifications(post, user):
    before = sql.rows(WRITES)
    likes.add(user_id=user.pk, post_id=post.pk)
    likes.remove(user_id=user.pk, post_id=post.pk)
    assert sql.rows(WRITES) == before


@pytest.mark.django_db(transaction=True)
def test_a_like_that_commits_after_later_ones_is_not_missed(post, user):
    written, may_commit = threading.Event(), threading.Event()

    def slow_like():
        with transaction.atomic():
            Like.objects.create(user=user, post=post)
            written.set()
            assert may_commit.wait(60)
        connection.close()

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(slow_like)
        try:
            assert written.wait(60)
            factories.likes(post, 40)
            read(post.author)
            assert lines(post.author) == [("like", 40, False)]
        finally:
            may_commit.set()
        slow.result()
    assert lines(post.author) == [("like", 41, True)]
    assert LikeRange.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_two_workers_at_once_tell_of_each_like_once(post):
    factories.likes(post, 20)
    factories.at_once(delivery.deliver, delivery.deliver)
    assert (Notification.objects.get().count, Event.objects.count()) == (20, 20)
