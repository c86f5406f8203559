import math
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.test import Client
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engagement import counts, likes, viewers, views
from engagement.models import Like, View
from engagement.storage import microbatch
from engagement.storage.microbatch import MicroBatcher, traffic
from engagement.visibility import PostUnavailable
from feed.accounts import tokens
from feed.http import ratelimits
from feed.models import Mute, Post, User
from feed.moderation import suspension
from feed.sources import keys
from tests import factories
from tests.engagement.steps import elsewhere, waiting
from tests.stack import wait_for

commits = pytest.mark.django_db(transaction=True)


@pytest.fixture
def together(monkeypatch):
    """Makes the calls wait for each other at every batch. Gives each one's result or exception."""
    for name in ("SLOW_SECONDS", "PEAK_SECONDS", "MET_SECONDS"):
        monkeypatch.setattr(microbatch, name, math.inf)
    monkeypatch.setattr(microbatch, "MAX_WAIT_SECONDS", 60)

    def outcome(call):
        try:
            return call()
        except Exception as error:
            return error

    def run(*calls):
        traffic.peak = len(calls)
        try:
            return factories.at_once(*(partial(outcome, call) for call in calls))
        finally:
            traffic.peak = 0

    return run


@pytest.fixture
def shout():
    def run(words):
        batcher.batches.append(sorted(words))
        if "bad" in words:
            raise OSError("The disk is full.")
        return [word.upper() for word in words]

    batcher = MicroBatcher(run)
    batcher.batches = []
    return batcher


def test_requests_in_progress_share_one_call_and_each_gets_its_own_result(together, shout):
    assert together(*(partial(shout, word) for word in "abc")) == ["A", "B", "C"]
    assert shout.batches == [["a", "b", "c"]]
    assert traffic.waiting == 0


def test_a_failed_batch_is_acknowledged_to_nobody_and_the_next_is_made(together, shout):
    failed = together(partial(shout, "good"), partial(shout, "bad"))
    assert [type(error) for error in failed] == [OSError, OSError]
    assert together(partial(shout, "a"), partial(shout, "b")) == ["A", "B"]


def test_a_request_goes_ahead_when_the_others_do_not_come(together, shout, monkeypatch):
    monkeypatch.setattr(microbatch, "MAX_WAIT_SECONDS", 0.001)
    assert together(partial(shout, "a"), lambda: None) == ["A", None]


@pytest.mark.parametrize("others", ["none", "slow", "elsewhere"])
def test_a_request_does_not_wait_for_others_that_will_not_come(shout, monkeypatch, others):
    monkeypatch.setattr(microbatch._Batch, "wait", lambda batch, *limit: waits.extend(limit))
    monkeypatch.setattr(microbatch, "traffic", seen := microbatch.Traffic())
    monkeypatch.setattr(microbatch, "monotonic", lambda: now)
    waits, now = [], 100
    for request in ("this", "other")[: 1 if others == "none" else 2]:
        seen.enter(request)
    seen.began["other"] = now - (others == "slow")
    shout.met_at = now - (others == "elsewhere")
    assert (shout("a"), waits) == ("A", [])


def test_a_stuck_batch_holds_up_no_later_one(together, monkeypatch):
    monkeypatch.setattr(microbatch, "MAX_WAIT_SECONDS", 0.001)
    release = threading.Event()
    batcher = MicroBatcher(lambda calls: [call() for call in calls])
    monkeypatch.setattr(traffic, "peak", 2)
    with ThreadPoolExecutor(1) as pool:
        stuck = pool.submit(batcher, partial(release.wait, 60))
        wait_for(lambda: batcher.running)
        assert batcher(lambda: "later") == "later"
        assert not stuck.done()
        release.set()


@commits
def test_a_transaction_shares_nothing(together, shout):
    together(*(transaction.atomic(partial(shout, word)) for word in "ab"))
    assert sorted(shout.batches) == [["a"], ["b"]]


@commits
def test_each_token_in_a_shared_look_up_finds_its_own_account(together):
    ada, bo = factories.users(2)
    first, second = (tokens.issue(user_id=user.pk, service=user == bo) for user in (ada, bo))
    found = together(*(partial(tokens.find, text) for text in (first, "unknown", second, first)))
    assert found == [(ada, False), None, (bo, True), (ada, False)]


@commits
def test_each_key_in_a_shared_look_up_finds_its_own_source(together):
    shop, blog = (keys.issue(source=factories.source(name).name) for name in ("shop", "blog"))
    found = together(*(partial(keys.find, text) for text in (shop, "unknown", blog, shop)))
    assert found == ["shop", None, "blog", "shop"]


@commits
def test_members_whose_pages_share_every_look_up_each_see_their_own(together):
    members = [factories.user(name) for name in ("ada", "bo", "cy")]
    clients = [Client() for _ in members]
    for client, member in zip(clients, members, strict=True):
        client.force_login(member)
    pages = together(*(partial(client.get, "/") for client in clients))
    for page, reader in zip(pages, members, strict=True):
        assert [f"@{member.username}<" in page.text for member in members] == [
            member == reader for member in members
        ]


def test_each_request_in_a_shared_batch_spends_its_own_limits(together, rf, monkeypatch):
    monkeypatch.setitem(ratelimits.RULES, "like", ratelimits.Rule(10, 100, 60))
    monkeypatch.setitem(ratelimits.RULES, "view", ratelimits.Rule(0, 50, 600))
    count = partial(ratelimits.count, rf.get("/"))
    allowances = together(
        partial(count, "like", account=1, amount=11),
        partial(count, "view", account=None, amount=3),
        partial(count, "like", account=2),
    )
    assert [allowance[:2] for allowance in allowances] == [(10, -1), (50, 47), (10, 9)]
    assert allowances[0].reset_seconds <= 60 < allowances[1].reset_seconds


@commits
def test_each_new_view_in_a_shared_commit_is_credited_to_one_report(together):
    posts, now = factories.posts(3), timezone.now()

    def report(reader):
        viewer = viewers.relayed(name=str(reader), now=now)
        return partial(views.record, [(post.pk, viewer) for post in posts[: reader + 1]], now=now)

    first, second, third = report(0), report(1), report(2)
    added = together(first, second, third, first, second, third)
    assert [one + repeat for one, repeat in zip(added[:3], added[3:], strict=True)] == [1, 2, 3]
    assert View.objects.count() == 6
    assert [counts.for_post(post.pk).views for post in posts] == [3, 2, 1]


def press(user, post, liked=True):
    return partial(likes.add if liked else likes.remove, user_id=user.pk, post_id=post.pk)


@pytest.fixture
def liking_together(together, monkeypatch):
    """Only some likes go on to read a count from Redis, so they must not wait there for all."""
    shared = counts._read_redis
    monkeypatch.setattr(counts, "_read_redis", lambda post_ids: shared.run([post_ids])[0])
    return together


PAIRS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1)), min_size=2, max_size=4)


@commits
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.booleans(), PAIRS), min_size=1, max_size=3))
def test_likes_that_share_a_commit_change_each_row_once_and_show_at_once(liking_together, rounds):
    users, posts, rows = factories.users(3), factories.posts(2), set()
    post_ids = [post.pk for post in posts]
    for liked, pairs in rounds:
        counts.for_list(post_ids)
        results = liking_together(*(press(users[user], posts[post], liked) for user, post in pairs))
        before, rows = rows, rows | set(pairs) if liked else rows - set(pairs)
        changed = [pair for pair, result in zip(pairs, results, strict=True) if result.changed]
        assert sorted(changed) == sorted(before ^ rows)
        true = [sum(post == place for _, post in rows) for place in (0, 1)]
        assert [result.like_count for result in results] == [true[post] for _, post in pairs]
        for read in (counts.live, counts.cached):
            assert [read(post_ids)[pk].likes for pk in post_ids] == true


@commits
@pytest.mark.parametrize("fault", ["hidden", "blocked", "suspended", "gone"])
def test_a_like_that_is_refused_does_not_fail_those_that_came_with_it(liking_together, post, fault):
    bad, *others = factories.users(3)
    target, refusal = post, likes.AccountInactive
    if fault == "hidden":
        target, refusal = factories.post(hidden_at=timezone.now()), PostUnavailable
    elif fault == "blocked":
        Mute.objects.create(user=post.author, target=bad, kind="block")
        refusal = PermissionDenied
    elif fault == "suspended":
        suspension.mark([bad.pk], suspended_at=timezone.now())
    else:
        bad = User(pk=10**9)
    refused, *results = liking_together(press(bad, target), *(press(user, post) for user in others))
    assert type(refused) is refusal
    assert [result.changed for result in results] == [True, True]
    assert Like.objects.count() == counts.for_list([post.pk])[post.pk].likes == 2


@commits
@pytest.mark.parametrize("liked", [True, False])
def test_a_like_that_waits_for_a_lock_holds_up_none_that_came_with_it(liking_together, post, liked):
    locked, other = factories.users(2)
    for user in () if liked else (locked, other):
        press(user, post)()

    def other_is_done():
        return Like.objects.filter(user=other).exists() == liked

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            press(locked, post, liked)()
            both = partial(liking_together, press(locked, post, liked), press(other, post, liked))
            results = elsewhere(pool, both)
            wait_for(lambda: other_is_done() and waiting())
            assert not results.done()
        assert [result.changed for result in results.result()] == [False, True]
    assert counts.for_post(post.pk).likes == 2 * liked


@commits
def test_lists_that_share_a_read_of_redis_each_get_their_own_counts(together):
    ids = [post.pk for post in factories.posts(4)]
    for likers, post_id in enumerate(ids):
        factories.likes(Post(pk=post_id), likers)
    counts.publish(ids[:3])
    lists = [ids[:2], ids[1:], [ids[2], ids[2]]]
    results = together(*(partial(counts.for_list, wanted) for wanted in lists))
    assert [{pk: numbers.likes for pk, numbers in found.items()} for found in results] == [
        {pk: ids.index(pk) for pk in wanted} for wanted in lists
    ]
