"""Old hours become days, and old view rows daily sums, without a change in any number."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pytest
from django.db import IntegrityError, transaction
from django.db.models.functions import Now
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from engagement import counts, days, ledger, rollup
from engagement.models import (
    DailyTotals,
    Horizon,
    HourlyTotal,
    LedgerEntry,
    Like,
    View,
    ViewSums,
)
from engagement.reconcile import runs
from engagement.storage import sql
from feed.models import Post
from tests import factories
from tests.engagement import steps

pytestmark = pytest.mark.django_db

LONG_AGO = datetime(2019, 3, 4, 5, 6, 7, tzinfo=UTC)


def ago(days):
    return timezone.now() - timedelta(days=days)


def drift():
    return [(repair.post_id, repair.place) for repair in runs.run(trigger="command").repairs]


def live(post):
    return counts.live([post.pk])[post.pk][:2]


@pytest.fixture
def rolled_up(post, settings):
    """A post with three old views, one of them signed in, that are only a sum."""
    factories.views(post, 2, at=LONG_AGO)
    factories.views(post, 1, at=LONG_AGO, signed_in=True)
    settings.KEEP_VIEW_DAYS = 30
    steps.compact()
    return post


ADD = """
SELECT engagement_add(%(entries)s::int[], coalesce(array_agg(entry ORDER BY entry), '{}'))
FROM unnest(%(days)s::date[], %(likes)s::bigint[], %(views)s::bigint[], %(members)s::bigint[])
    given (day, likes, views, members), engagement_pack(day, likes, views, members) entry
"""
UNPACK = """
SELECT day, sum(likes), sum(views), sum(signed_in_views)
FROM engagement_unpack(engagement_span(%(start)s), %(entries)s::int[], %(first)s, %(last)s)
GROUP BY 1
"""
amounts = st.sampled_from([0, 1, -1, 2, 2**18 - 1, 2**18, -(2**18), 5_000_000])
offsets = st.sampled_from([0, 1, 2, 511, 1022, 1023])


@given(
    span=st.sampled_from([-11, -1, 0, 9]),
    changes=st.lists(
        st.dictionaries(offsets, st.tuples(amounts, amounts, amounts), min_size=1), max_size=5
    ),
    first=offsets | st.just(-5),
    last=offsets | st.just(2000),
)
def test_packed_days_add_up_as_plain_numbers_do(span, changes, first, last):
    start = date(2000, 1, 1) + timedelta(span * 1024)
    entries, expected = [], Counter()
    for change in changes:
        columns = map(list, zip(*change.values(), strict=True))
        parameters = dict(zip(("likes", "views", "members"), columns, strict=True))
        parameters |= {"entries": entries, "days": [start + timedelta(n) for n in change]}
        [(entries,)] = sql.rows(ADD, parameters)
        assert entries == sorted(entries)
        for offset, numbers in change.items():
            if first <= offset <= last:
                expected.update({(offset, kind): n for kind, n in enumerate(numbers)})
    bounds = {"first": start + timedelta(first), "last": start + timedelta(last)}
    found = Counter()
    for day, *numbers in sql.rows(UNPACK, {"start": start, "entries": entries, **bounds}):
        found.update({((day - start).days, kind): n for kind, n in enumerate(numbers)})
    assert found == expected


def test_old_history_never_takes_a_row_for_each_hour(post):
    likers = factories.likes(post, 3, created_at=LONG_AGO)
    factories.views(post, 2, at=LONG_AGO + timedelta(hours=3))
    ledger.fold()
    Like.objects.filter(user=likers[0]).delete()
    ledger.fold()
    assert not HourlyTotal.objects.exists()
    assert steps.history() == {(post.pk, steps.midnight(LONG_AGO)): (2, 2, 0)}


def test_hours_that_the_horizon_has_passed_are_merged_in_batches(post, settings, monkeypatch):
    settings.KEEP_HOUR_DAYS = 100
    moments = [steps.midnight(ago(20)) + timedelta(hours=hour) for hour in (0, 7, 23, 24)]
    recent = ago(5)
    for moment in (*moments, recent):
        factories.views(post, 2, at=moment, signed_in=True)
    ledger.fold()
    assert len(steps.history()) == 5
    expected = {
        (post.pk, moments[0]): (0, 6, 6),
        (post.pk, moments[3]): (0, 2, 2),
        (post.pk, recent.replace(minute=0, second=0, microsecond=0)): (0, 2, 2),
    }
    settings.KEEP_HOUR_DAYS = 8
    monkeypatch.setattr(days, "ROWS", 2)
    for left in (3, 1, 1):
        days.merge(seconds=0)
        assert (HourlyTotal.objects.count(), steps.history(), drift()) == (left, expected, [])


def test_the_horizon_stays_when_more_days_are_wanted_but_follows_a_clock_set_back(settings):
    Horizon.objects.create(hours_since=steps.midnight(ago(3)))
    ledger.fold()
    assert ago(5) < days.hours_since() < ago(2)
    Horizon.objects.update(hours_since=steps.midnight(ago(-400)))
    ledger.fold()
    assert ago(10) < days.hours_since() < ago(7)


def test_every_view_row_stays_unless_a_limit_is_set(post):
    factories.views(post, 2, at=LONG_AGO)
    steps.compact()
    assert (View.objects.count(), ViewSums.objects.count()) == (2, 0)


def test_rolling_up_changes_no_count_and_no_day(post, settings, monkeypatch):
    for age in (0, 9, 12, 12, 13, 2000):
        factories.views(post, 2, at=ago(age))
        factories.views(post, 1, at=ago(age), signed_in=True)
    factories.likes(post, 2, created_at=ago(12))
    ledger.fold()
    before = steps.history()
    settings.KEEP_VIEW_DAYS = 10
    monkeypatch.setattr(rollup, "ROWS", 5)
    for left in (13, 8, 6, 6):
        rollup.run(seconds=0)
        assert (View.objects.count(), live(post)) == (left, (2, 18))
        assert (steps.history(), drift()) == (before, [])
    assert not DailyTotals.objects.filter(entries=[]).exists()


def test_a_post_whose_totals_name_rows_that_it_lacks_holds_up_no_other(post, settings, monkeypatch):
    LedgerEntry.objects.create(post_id=factories.post().pk, hour=LONG_AGO, views=1)
    factories.views(post, 1, at=ago(50))
    settings.KEEP_VIEW_DAYS = 30
    monkeypatch.setattr(rollup, "POSTS", 1)
    steps.compact()
    assert not View.objects.exists()


def test_reconcile_repairs_days_and_totals_from_rows_and_sums(rolled_up):
    factories.likes(rolled_up, 2, created_at=LONG_AGO)
    ledger.fold()
    before = steps.history()
    DailyTotals.objects.all().delete()
    assert drift() == [(rolled_up.pk, "hourly")]
    sql.rows("UPDATE engagement_total SET views = 0")
    assert drift() == [(rolled_up.pk, "total")]
    assert (live(rolled_up), steps.history(), drift()) == ((2, 3), before, [])


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM engagement_view",
        "DELETE FROM engagement_viewsums",
        "UPDATE engagement_viewsums SET entries = '{}'",
        "INSERT INTO engagement_viewsums SELECT span + 1, entries, origin, post_id"
        " FROM engagement_viewsums",
    ],
)
def test_only_a_roll_up_removes_a_view_or_changes_a_sum(rolled_up, statement):
    factories.views(rolled_up, 1, at=LONG_AGO)
    with (
        pytest.raises(IntegrityError, match=r"cannot be changed|append-only"),
        transaction.atomic(),
    ):
        sql.rows(statement)


def test_truncating_the_sums_is_counted(rolled_up):
    sql.rows("TRUNCATE engagement_viewsums")
    assert (live(rolled_up), drift()) == ((0, 0), [])


def test_a_deleted_post_leaves_no_days_and_no_sums(rolled_up):
    factories.likes(rolled_up, 1, created_at=LONG_AGO)
    ledger.fold()
    Post.objects.filter(pk=rolled_up.pk).delete()
    ledger.sweep(range(1, sql.MAX_ID))
    assert not DailyTotals.objects.exists()
    assert not ViewSums.objects.exists()


def test_a_deleted_post_s_sums_are_purged_in_batches(rolled_up, monkeypatch):
    factories.views(rolled_up, 1, at=ago(40))
    steps.compact()
    Post.objects.update(deleted_at=Now())
    monkeypatch.setattr("engagement.storage.batches.ROWS", 1)
    assert [rollup.purge([rolled_up.pk]) for _ in range(3)] == [True, True, False]
    assert live(rolled_up) == (0, 0)


def test_only_a_day_that_has_a_sum_is_closed_to_old_views(rolled_up):
    day = LONG_AGO.date()
    others = [(factories.post().pk, day), (rolled_up.pk, day + timedelta(1))]
    assert rollup.summed([(rolled_up.pk, day), *others]) == {(rolled_up.pk, day)}


def test_no_day_is_summed_while_old_views_keep_arriving_but_the_wait_has_an_end(
    post, settings, redis
):
    settings.KEEP_VIEW_DAYS = 30
    factories.views(post, 1, at=LONG_AGO)
    ledger.fold()
    rollup.summed([(post.pk, ago(20).date())])
    assert not redis.exists(rollup.wait_key())
    rollup.summed([(post.pk, LONG_AGO.date())])
    rollup.run()
    assert View.objects.exists()
    assert 0 < redis.ttl(rollup.wait_key()) <= rollup.QUIET_SECONDS

    redis.decrby(rollup.wait_key(), rollup.LONGEST_WAIT_SECONDS + 60)
    rollup.summed([(post.pk, LONG_AGO.date())])
    rollup.run()
    assert not View.objects.exists()
