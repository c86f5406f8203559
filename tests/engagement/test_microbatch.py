import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.utils import timezone

from engagement import counts, viewers, views
from engagement.models import View
from engagement.storage import group_commit
from tests import factories
from tests.stack import wait_for


@pytest.fixture
def held_up(monkeypatch):
    """A group whose commit of "first" lasts until `release` is set, and a pool to call it from."""
    monkeypatch.setattr(group_commit, "PATIENCE_SECONDS", 60)

    def commit(writes):
        group.commits.append(writes)
        if writes == ["first"]:
            group.release.wait(60)
        if "bad" in writes:
            raise OSError("The disk is full.")
        return [write.upper() for write in writes]

    group = group_commit.GroupCommit(commit)
    group.commits, group.release = [], threading.Event()
    with ThreadPoolExecutor(4) as pool:
        group.first = pool.submit(group, "first")
        wait_for(lambda: group.commits)
        yield group, pool
        group.release.set()


def test_writes_that_arrive_during_a_commit_share_the_next(held_up):
    group, pool = held_up
    later = [pool.submit(group, write) for write in "abc"]
    wait_for(lambda: len(group.followers or ()) == 2)
    assert not any(call.done() for call in later)
    group.release.set()
    assert [call.result() for call in (group.first, *later)] == ["FIRST", "A", "B", "C"]
    assert [sorted(writes) for writes in group.commits] == [["first"], ["a", "b", "c"]]


def test_a_failed_commit_is_acknowledged_to_nobody_and_the_next_is_made(held_up):
    group, pool = held_up
    later = [pool.submit(group, write) for write in ("good", "bad")]
    wait_for(lambda: group.followers)
    group.release.set()
    assert [type(call.exception()) for call in later] == [OSError, OSError]
    assert group("again") == "AGAIN"


def test_a_stuck_commit_holds_up_no_later_one(held_up, monkeypatch):
    group, _ = held_up
    monkeypatch.setattr(group_commit, "PATIENCE_SECONDS", 0.01)
    assert group("later") == "LATER"
    assert not group.first.done()


@pytest.mark.django_db(transaction=True)
def test_each_new_view_in_a_shared_commit_is_credited_to_one_report():
    posts, now = factories.posts(3), timezone.now()

    def report(reader):
        viewer = viewers.relayed(name=str(reader), now=now)
        return partial(views.record, [(post.pk, viewer) for post in posts[: reader + 1]], now=now)

    first, second, third = report(0), report(1), report(2)
    added = factories.at_once(first, second, third, first, second, third)
    assert [one + repeat for one, repeat in zip(added[:3], added[3:], strict=True)] == [1, 2, 3]
    assert View.objects.count() == 6
    assert [counts.for_post(post.pk).views for post in posts] == [3, 2, 1]
