"""Each race between Postgres and Redis, forced step by step. The post starts with 5 likes."""

import time

import psycopg
import pytest
from django.db import connection

from engagement import cache, counts, ledger, likes
from engagement.cache import LIFETIME_MS
from engagement.storage import redis as redis_storage
from tests import factories
from tests.engagement.steps import age, commit, key, shown, statement

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def five_likes(post):
    factories.likes(post, 5)


@pytest.fixture
def read(post):
    return lambda: ledger.read([post.pk])


def test_a_cold_counter_is_seeded_and_never_incremented(user, post):
    assert commit(user, post)() is None
    assert shown(post) is None
    assert likes.add(user_id=factories.user().pk, post_id=post.pk).like_count == 7


def test_two_likes_on_a_cold_counter_are_each_counted_once(post, read):
    first, second = (commit(user, post) for user in factories.users(2))
    assert first() is None
    cache.store(read())
    assert second() == 7


def test_a_change_that_is_delivered_twice_counts_once(user, post, read):
    cache.store(read())
    tell = commit(user, post)
    assert [tell(), tell()] == [6, 6]


def test_a_like_that_was_still_running_during_the_read_is_added(user, post, read):
    with psycopg.connect(**connection.get_connection_params()) as slow:
        [(*_, transaction_id)] = slow.execute(*statement(user, post))
        factories.likes(post, 1)  # A later transaction ends first, which moves xmax past it.
        cache.store(read())
    assert cache.change(post_id=post.pk, transaction_id=transaction_id, likes=1) == 7


def test_an_older_read_does_not_replace_a_newer_one(post, read):
    older = read()
    factories.likes(post, 1)
    cache.store(read())
    assert cache.store(older) == {post.pk: (6, 0, 0)}
    assert shown(post) == 6


def test_reads_with_the_same_xmax_are_ordered_by_what_was_still_running(user, post, read):
    with psycopg.connect(**connection.get_connection_params()) as slow:
        slow.execute(*statement(user, post))
        factories.likes(post, 1)
        older = read()
    cache.store(read())
    cache.store(older)
    assert shown(post) == 7


def test_a_publish_keeps_the_likes_that_arrived_after_its_read(user, post, read):
    cache.store(read())
    factories.likes(post, 1)
    slow_publish = read()
    tell = commit(user, post)
    assert tell() == 6
    cache.store(slow_publish)
    assert shown(post) == 7
    assert tell() == 7


def test_a_publish_does_not_add_a_like_that_it_has_read(user, post, read):
    cache.store(read())
    commit(user, post)()
    cache.store(read())
    assert shown(post) == 6


def test_a_like_outlives_the_expiry_of_its_key_for_a_read_that_lacks_it(user, post, read):
    cache.store(read())
    slow_seed = read()
    assert commit(user, post)() == 6
    age(post, LIFETIME_MS + 100)
    assert shown(post) is None
    cache.store(slow_seed._replace(at=slow_seed.at - 1000))
    assert shown(post) == 6


def test_an_unlike_that_overtakes_its_like_never_shows_below_zero(user):
    post = factories.post()
    counts.publish([post.pk])
    like, unlike = commit(user, post), commit(user, post, liked=False)
    unlike()
    assert counts.for_list([post.pk])[post.pk].likes == 0
    assert like() == 0


def test_a_key_lives_from_its_read_and_nothing_else_renews_it(user, post, read, redis):
    reading = read()
    cache.store(reading._replace(at=reading.at - 5000))
    commit(user, post)()
    counts.for_list([post.pk])
    assert cache.read([post.pk])[post.pk].read_at == reading.at - 5000
    assert redis.pexpiretime(key(post)) == reading.at - 5000 + 2 * LIFETIME_MS


def test_an_expired_key_is_neither_shown_nor_incremented(user, post, read):
    cache.store(read())
    factories.likes(post, 2)
    age(post, LIFETIME_MS)
    assert shown(post) is None
    assert likes.add(user_id=user.pk, post_id=post.pk).like_count == 8


def test_a_read_that_a_frozen_redis_held_up_is_not_kept(post, read, redis):
    reading = read()
    cache.store(reading._replace(at=reading.at - LIFETIME_MS))
    assert not redis.exists(key(post))


def test_a_key_from_before_a_database_restore_gives_way(post, read):
    reading = read()
    lost_future = {"counts": {post.pk: (900, 0, 0)}, "snapshot": f"{10**9}:{10**9}:"}
    cache.store(reading._replace(**lost_future, server="the one before"))
    cache.store(read())
    assert shown(post) == 5

    cache.store(reading._replace(**lost_future))
    age(post, LIFETIME_MS)
    cache.store(read())
    assert shown(post) == 5


@pytest.mark.parametrize("damage", [("SET", "999"), ("HSET", "likes", "many")])
def test_a_garbled_key_is_replaced(user, post, read, redis, damage):
    cache.store(read())
    redis.execute_command(damage[0], key(post), *damage[1:])
    assert likes.add(user_id=user.pk, post_id=post.pk).like_count == 6
    assert shown(post) == 6


def test_a_key_that_missed_changes_in_an_outage_takes_no_more(user, post, read, monkeypatch):
    cache.store(read())
    monkeypatch.setattr(redis_storage._Client, "retry_at", time.monotonic() + 60)
    assert likes.remove(user_id=post.likes.first().user_id, post_id=post.pk).like_count == 4
    monkeypatch.setattr(redis_storage._Client, "retry_at", time.monotonic())
    assert likes.add(user_id=user.pk, post_id=post.pk).like_count == 5


@pytest.mark.parametrize("call", [counts.for_list, counts.publish])
def test_one_process_that_met_an_outage_warns_the_others(user, post, read, monkeypatch, call):
    cache.store(read())
    commit(post.likes.first().user, post, liked=False)
    with monkeypatch.context() as other_process:
        other_process.setattr(redis_storage._Client, "retry_at", time.monotonic())
        call([factories.post().pk])
    assert shown(post) is None
    assert likes.add(user_id=user.pk, post_id=post.pk).like_count == 5


@pytest.mark.parametrize("arrives_late", [False, True])
def test_no_read_from_before_a_bulk_refresh_is_shown(user, post, read, arrives_late):
    earlier = read()
    if not arrives_late:
        cache.store(earlier)
    factories.likes(post, 3)
    counts.refresh_in_bulk()
    if arrives_late:
        cache.store(earlier)
    assert shown(post) is None
    assert counts.for_list([post.pk])[post.pk].likes == 8
    assert likes.add(user_id=user.pk, post_id=post.pk).like_count == 9


@pytest.mark.parametrize("other_calls", [0, 1])
def test_a_process_that_sat_idle_adds_no_like_to_an_older_key(
    user, post, read, monkeypatch, other_calls
):
    cache.store(read())
    commit(post.likes.first().user, post, liked=False)  # By a process that could not reach Redis.
    age(post, 5000)
    monkeypatch.setattr(redis_storage._Client, "busy_since", time.monotonic() - 60)
    monkeypatch.setattr(redis_storage._Client, "last_call_at", time.monotonic() - 5)
    for _ in range(other_calls):
        assert redis_storage.answers()
    assert likes.add(user_id=user.pk, post_id=post.pk).like_count == 5


def test_a_busy_process_adds_a_like_to_a_key_with_no_further_query(
    user, post, read, monkeypatch, django_assert_num_queries
):
    cache.store(read())
    age(post, 5000)
    monkeypatch.setattr(redis_storage, "IDLE_SECONDS", 60)
    monkeypatch.setattr(redis_storage._Client, "busy_since", time.monotonic() - 60)
    with django_assert_num_queries(1):
        assert likes.add(user_id=user.pk, post_id=post.pk).like_count == 6
