from contextlib import contextmanager
from datetime import timedelta

import psycopg
import pytest
from django.db import connection
from django.utils import timezone

from engagement import counts, history, ledger, likes, tasks
from engagement.models import Heartbeat, LedgerEntry, Total
from engagement.storage import redis as redis_storage
from engagement.storage import sql
from tests import factories
from tests.engagement.steps import shown

pytestmark = pytest.mark.django_db(transaction=True)


@contextmanager
def ledger_locked():
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute("LOCK TABLE engagement_ledger")
        yield


def test_a_warm_list_is_one_call_to_redis_and_no_query(monkeypatch, django_assert_num_queries):
    ids = [post.pk for post in factories.posts(100)]
    counts.for_list(ids)
    counts.for_list(ids)
    calls, call = [], redis_storage._client.call
    monkeypatch.setattr(
        redis_storage._client, "call", lambda *sent: calls.append(sent) or call(*sent)
    )
    with django_assert_num_queries(0):
        assert set(counts.for_list(ids).values()) == {(0, 0, "display", 0)}
    assert len(calls) == 1


def test_the_refresh_job_shows_changes_that_went_past_redis(post):
    counts.for_list([post.pk])
    factories.likes(post, 3)
    factories.views(post, 4)
    assert shown(post) == 0
    tasks.refresh()
    assert counts.for_list([post.pk])[post.pk] == (3, 4, "display", 0)
    assert not LedgerEntry.objects.exists()
    assert Heartbeat.objects.get().name == "engagement.tasks.refresh"


def test_a_failed_live_read_falls_back_and_says_so(user, post, redis):
    factories.likes(post, 2)
    counts.refresh()
    likes.add(user_id=user.pk, post_id=post.pk)
    with ledger_locked():
        assert counts.for_post(post.pk) == (3, 0, "display", 0)
        redis.flushdb()
        assert counts.for_post(post.pk) == (2, 0, "stored", 0)
    assert counts.for_post(post.pk) == (3, 0, "live", 0)


def test_without_redis_likes_work_and_lists_are_live(user, post, redis_down):
    factories.likes(post, 5)
    assert likes.add(user_id=user.pk, post_id=post.pk) == (True, True, 6)
    assert counts.for_list([post.pk])[post.pk] == (6, 0, "live", 0)
    assert counts.refresh() == 1


def test_a_reader_folds_a_long_tail_when_no_refresh_does(post):
    for _ in range(ledger.LONG_TAIL + 1):
        factories.views(post, 1)
    assert counts.for_post(post.pk).views == ledger.LONG_TAIL + 1
    assert not LedgerEntry.objects.exists()
    assert counts.cached([post.pk])[post.pk].views == ledger.LONG_TAIL + 1


def test_a_read_only_database_still_gives_the_live_count_of_a_long_tail(post, monkeypatch):
    monkeypatch.setattr(ledger, "LONG_TAIL", 0)
    factories.views(post, 3)
    sql.rows("SET default_transaction_read_only = on")
    try:
        assert counts.for_post(post.pk) == (0, 3, "live", 0)
    finally:
        sql.rows("RESET default_transaction_read_only")


def test_refreshes_at_once_fold_each_row_once():
    posts = factories.posts(30)
    for post in posts:
        factories.views(post, 2)
    factories.at_once(*[counts.refresh] * 4)
    assert list(Total.objects.values_list("views", flat=True)) == [2] * 30


def test_a_like_does_not_wait_for_a_fold(user, post):
    factories.likes(post, 1)
    with psycopg.connect(**connection.get_connection_params()) as folder:
        folder.execute(ledger.FOLD, {"posts": None})
        sql.rows("SET lock_timeout = '1s'")
        assert likes.add(user_id=user.pk, post_id=post.pk).like_count == 2
        sql.rows("RESET lock_timeout")


def test_history_adds_unfolded_changes_and_fills_quiet_periods(post, monkeypatch):
    now = timezone.now().replace(hour=12)
    monkeypatch.setattr(timezone, "now", lambda: now)
    factories.likes(post, 2, created_at=now - timedelta(hours=2))
    factories.likes(post, 7, created_at=None)
    factories.views(post, 3, at=now - timedelta(days=1))
    counts.refresh()
    factories.likes(post, 1, created_at=now)
    assert [period[1:] for period in history.by_hour(post.pk, 3)] == [(2, 0), (0, 0), (1, 0)]
    assert [period[1:] for period in history.by_day(post.pk, 2)] == [(0, 3), (3, 0)]


def test_a_refresh_publishes_although_redis_closed_its_idle_connection(post, redis):
    counts.for_list([post.pk])
    factories.likes(post, 2)
    redis.client_kill_filter(_type="normal")
    redis_storage._client.used_at -= 5
    counts.refresh()
    assert shown(post) == 2
