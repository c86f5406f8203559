import pytest
from django.db import DataError

from engagement import days, ledger, rollup
from engagement.models import HourlyTotal, Like, ReconcileRun, View
from engagement.reconcile import runs
from engagement.storage import sql
from feed import deletion
from feed.models import Post
from feed.stats import reports, tally
from feed.stats.models import Change, CountedPost, Subject, Sum
from tests import factories
from tests.feed.stats.steps import ago, query, settle


@pytest.fixture
def summed(monkeypatch):
    monkeypatch.setattr(tally, "LARGE", 0)


def likes_of(author):
    return reports.for_author(author.pk, query()).series.all_time["likes"]


def reconcile():
    runs.run(trigger=ReconcileRun.Trigger.COMMAND)


def test_only_a_large_subject_gets_a_row_for_each_day(post, monkeypatch):
    monkeypatch.setattr(tally, "LARGE", 100)
    rows = Sum.objects.filter(subject=f"author/{post.author_id}", hourly=False, views__gt=0)
    for days_ago in (20, 21):
        factories.views(post, 30, at=ago(days_ago))
    settle()
    assert not rows.exists()
    factories.views(post, 30, at=ago(22))
    settle()
    assert list(rows.values_list("views", flat=True)) == [30, 30, 30]


def test_likes_that_went_round_the_triggers_arrive_with_the_repair(post, summed):
    factories.likes(post, 2)
    settle()
    likers = factories.users(3)
    sql.rows("SET LOCAL session_replication_role = replica")
    Like.objects.bulk_create(Like(user=liker, post=post) for liker in likers)
    sql.rows("SET LOCAL session_replication_role = DEFAULT")
    settle()
    assert likes_of(post.author) == 2
    reconcile()
    settle()
    assert likes_of(post.author) == 5


def test_a_post_that_was_hidden_while_its_hours_were_wrong_leaves_no_drift(post, summed):
    factories.likes(factories.post(post.author), 9)
    factories.likes(post, 2)
    settle()
    for table in (HourlyTotal._meta.db_table, "engagement_total"):
        sql.rows(f"UPDATE {table} SET likes = 7 WHERE post_id = {post.pk}")
    Post.objects.filter(pk=post.pk).update(hidden_at=ago())
    settle()
    reconcile()
    settle()
    assert likes_of(post.author) == 9


def test_a_step_that_dies_halfway_loses_and_doubles_nothing(post, summed, monkeypatch):
    factories.likes(post, 4)
    ledger.fold()
    with monkeypatch.context() as patch:
        patch.setattr(tally, "RECOUNT", "SELECT 1 / 0")
        with pytest.raises(DataError):
            tally.step()
    assert not CountedPost.objects.exists()
    settle()
    assert likes_of(post.author) == 4


@pytest.mark.django_db(transaction=True)
def test_workers_that_race_with_likes_and_a_moderator_count_each_like_once(summed):
    post = factories.post()

    def like():
        for _ in range(15):
            factories.likes(post, 1)
            ledger.fold()

    def hide_and_show():
        for hidden_at in [ago(), None] * 8:
            Post.objects.filter(pk=post.pk).update(hidden_at=hidden_at)

    def work():
        for _ in range(10):
            tally.step()

    factories.at_once(like, like, hide_and_show, work, work)
    settle()
    assert likes_of(post.author) == 30


def test_nothing_is_left_of_a_deleted_account_or_of_old_hours(post, summed, settings):
    settings.KEEP_HOUR_DAYS = 30
    Post.objects.update(tags=["hops"])
    factories.views(post, 3, at=ago(20))
    factories.views(factories.post(), 3, at=ago(20))
    settle()
    old_hours = Sum.objects.filter(hourly=True, start__lt=ago(10))
    assert old_hours.exists()
    settings.KEEP_HOUR_DAYS = 8
    days.merge()
    deletion.delete_account(user_id=post.author_id)
    deletion.purge()
    settle()
    gone = [f"author/{post.author_id}", "tag:/hops"]
    assert not old_hours.exists()
    assert not Subject.objects.filter(pk__in=gone).exists()
    assert not Sum.objects.filter(subject__in=gone).exists()


def test_a_roll_up_changes_no_day_and_so_queues_nothing(post, summed, settings):
    factories.views(post, 3, at=ago(40).replace(hour=13), signed_in=True)
    settle()
    settings.KEEP_VIEW_DAYS = 30
    rollup.run()
    assert not View.objects.exists()
    assert not Change.objects.exists()
