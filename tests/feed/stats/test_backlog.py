import math

import pytest
from django.utils import timezone

from engagement import ledger
from engagement.models import Heartbeat
from feed.stats import active, backlog, reports, tally
from tests import factories
from tests.feed.stats.steps import ago, query, settle


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(tally, "LARGE", 0)
    monkeypatch.setattr(backlog, "FEW", 5)


@pytest.fixture
def running(db):
    for job in backlog.JOBS:
        Heartbeat.objects.create(name=job, finished_at=timezone.now())


def own(author):
    return reports.for_author(author.pk, query())


def test_a_new_post_and_its_like_show_at_once(user):
    post = factories.post(user)
    factories.likes(post, 1)
    for report in (own(user), reports.for_site(None, query())):
        assert (report.catching_up, report.series.totals["likes"]) == (False, 1)
        assert [(row["id"], row["likes"]) for row in report.tables["posts"]] == [(post.pk, 1)]


def test_a_report_says_when_many_posts_are_still_to_be_counted(user, running):
    factories.posts(6, user)
    assert own(user).catching_up
    settle()
    assert (own(user).catching_up, own(user).series.totals["posts"]) == (False, 6)


def test_it_says_so_until_imported_views_are_counted(post, running):
    settle()
    for days in range(20, 26):
        factories.views(post, 1, at=ago(days))
    ledger.fold()
    assert own(post.author).catching_up
    settle()
    assert not own(post.author).catching_up


def test_the_site_says_so_until_the_members_of_imported_days_are_counted(user):
    for days in range(20, 23):
        factories.post(user, created_at=ago(days))
    assert reports.for_site(None, query()).catching_up
    active.recount()
    assert not reports.for_site(None, query()).catching_up


@pytest.mark.parametrize(("takes", "every"), [(0.01, 60), (2, 420), (30, 900)])
def test_a_long_count_of_active_members_is_followed_by_a_rest(monkeypatch, takes, every):
    now, starts = 0, []

    def recount(only_new=False):
        nonlocal now
        if not only_new:
            starts.append(now)
            now += takes

    monkeypatch.setattr(active, "monotonic", lambda: now)
    monkeypatch.setattr(active, "recount", recount)
    monkeypatch.setattr(active, "_rests_until", 0)
    for minute in range(30):
        now = 60 * minute
        active.take_turn()
    assert starts == list(range(0, 1800, every))


def test_a_days_first_count_does_not_wait_for_that_rest(user, monkeypatch):
    factories.post(user, created_at=ago(3))
    settle()
    for days in (3, 2):
        factories.post(created_at=ago(days))
    tally.refresh()
    monkeypatch.setattr(active, "_rests_until", math.inf)
    active.take_turn()
    counted = active.by_day(None, ago(3).date(), ago(2).date())
    assert counted == {ago(3).date(): 1, ago(2).date(): 1}


def test_a_crowd_is_left_to_the_worker_and_is_a_backlog_only_without_one(
    post, running, monkeypatch
):
    monkeypatch.setattr(backlog.jobs, "GRACE_SECONDS", 3600)
    settle()
    for _ in range(6):
        factories.views(post, 1)
    assert (own(post.author).catching_up, own(post.author).series.totals["views"]) == (False, 0)
    Heartbeat.objects.update(finished_at=ago(1))
    assert own(post.author).catching_up


def test_a_step_that_fails_leaves_the_report_readable_and_marked(post, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tally, "MOVE", "SELECT 1 / 0")
        assert own(post.author).catching_up
    assert (own(post.author).catching_up, own(post.author).series.totals["posts"]) == (False, 1)
