from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from engagement import counts
from engagement.models import Like
from feed import deletion
from feed.counting import events
from feed.models import Post
from feed.moderation import bursts, tasks
from feed.moderation.models import Burst, Decision
from tests import factories
from tests.feed.moderation.staff import confirmation, decide, listed

SUSPICIOUS = "/admin/moderation/burst/"


def like(post, count, *, days_old=0, minutes_apart=0, days_ago=0):
    last = timezone.now() - timedelta(days=days_ago)
    times = [last - timedelta(minutes=minutes_apart * n) for n in reversed(range(count))]
    accounts = factories.users(count, created_at=times[0] - timedelta(days=days_old, minutes=5))
    Like.objects.bulk_create(
        Like(post=post, user=account, created_at=at)
        for account, at in zip(accounts, times, strict=True)
    )
    return accounts


def suspects(desk):
    return [(burst.post, burst.new_likes) for burst in listed(desk.get(SUSPICIOUS))]


def test_a_burst_from_new_accounts_is_listed_with_its_evidence_and_nothing_is_done(desk, post):
    like(post, 5, days_old=400)
    ring = like(post, 50)
    tasks.watch()

    assert suspects(desk) == [(post, 50)]
    assert "median age was 5 minutes" in desk.get(SUSPICIOUS).text
    review = {"post": post.pk, "burst": bursts.listed().get().pk, "age": "new"}
    assert {row.user for row in listed(desk.get("/admin/engagement/like/", review))} == set(ring)
    assert Post.objects.filter(visible=True, may_trend=True).exists()
    assert not Decision.objects.exists()


def test_ordinary_popularity_is_not_suspicious(desk):
    by_members, few, slow, among_members, history, undated = factories.posts(6)
    like(by_members, 50, days_old=30)
    like(few, bursts.MIN_LIKES - 1)
    like(slow, 20, minutes_apart=15)
    for _ in range(12):
        like(among_members, 1)
        like(among_members, 3, days_old=30)
    like(history, 20, days_ago=300)
    factories.likes(undated, 20, created_at=None)
    tasks.watch()

    assert suspects(desk) == []


def test_a_burst_that_spans_two_searches_is_found(desk, post):
    for _ in range(2):
        like(post, 6)
        tasks.watch()

    assert suspects(desk) == [(post, 12)]


def test_a_burst_leaves_with_its_ring_and_returns_with_the_undo(desk, post):
    ring = like(post, 20)
    tasks.watch()

    decide(desk, "suspend", *ring)
    assert suspects(desk) == []
    decide(desk, "unsuspend", *ring)
    assert suspects(desk) == [(post, 20)]


def test_a_burst_fades_when_its_accounts_are_deleted(desk, post):
    ring = like(post, 12)
    tasks.watch()
    for some, left in ((ring[:5], [(post, 7)]), (ring[5:], [])):
        for account in some:
            deletion.delete_account(user_id=account.pk)
        counts.refresh()
        Burst.objects.update(counted_at=timezone.now() - timedelta(hours=1))
        tasks.watch()
        assert suspects(desk) == left


def test_a_burst_stays_listed_while_part_of_its_ring_is_left(desk, post):
    ring = like(post, 15)
    tasks.watch()

    decide(desk, "suspend", *ring[:6])
    assert suspects(desk) == [(post, 9)]
    decide(desk, "suspend", *ring[6:])
    assert suspects(desk) == []


@pytest.mark.parametrize(("size", "minutes_apart"), [(12, 0), (6, 0), (12, 30)])
def test_a_second_wave_is_listed_once_the_first_is_suspended(desk, post, size, minutes_apart):
    first = like(post, 20, days_ago=1)
    second = like(post, size, minutes_apart=minutes_apart)
    tasks.watch()

    decide(desk, "suspend", *first)
    assert suspects(desk) == [(post, size)]
    review = {"post": post.pk, "burst": bursts.listed().get().pk, "age": "new"}
    assert {row.user for row in listed(desk.get("/admin/engagement/like/", review))} == set(second)


def test_members_imported_without_a_join_date_are_not_new(desk, post, tmp_path):
    names = [f"member{number}" for number in range(15)]
    (tmp_path / "users.csv").write_text("id,username\n" + "".join(f"{n},{n}\n" for n in names))
    call_command("import_data", tmp_path)
    events.apply([{"type": "like", "post": post.pk, "user": name} for name in names])
    tasks.watch()

    assert post.likes.count() == 15
    assert suspects(desk) == []


def test_a_sources_new_readers_are_not_suspicious(db):
    factories.likes(factories.item(), 15)
    tasks.watch()

    assert not Burst.objects.exists()


def test_a_cleared_post_returns_only_for_a_later_burst(desk, post):
    like(post, 30)
    tasks.watch()
    decide(desk, "clear", post)

    like(post, 1)
    tasks.watch()
    assert suspects(desk) == []

    like(post, 10)
    tasks.watch()
    assert suspects(desk) == [(post, 11)]

    like(post, 1)
    tasks.watch()
    assert suspects(desk) == [(post, 12)]


@pytest.mark.parametrize("size", [12, 40], ids=["weaker", "stronger"])
def test_a_burst_that_comes_while_the_confirmation_is_open_stays_listed(desk, post, size):
    like(post, 20, days_ago=1)
    tasks.watch()
    clear = confirmation(desk, "clear", post)
    like(post, size)
    tasks.watch()

    assert "keeps 1 post on the list" in clear().text
    assert suspects(desk) == [(post, size)]


@pytest.mark.parametrize(("more", "left"), [(1, []), (15, [15])])
def test_clearing_a_burst_that_has_grown_clears_the_part_that_was_shown(desk, post, more, left):
    like(post, 20)
    tasks.watch()
    clear = confirmation(desk, "clear", post)
    like(post, more)
    tasks.watch()
    clear()

    assert [likes for _, likes in suspects(desk)] == left


def test_a_flood_of_other_likes_delays_the_search_but_hides_no_burst(desk, post, monkeypatch):
    factories.likes(factories.post(), 1)
    tasks.watch()
    monkeypatch.setattr(bursts, "LIKES_PER_STEP", 10)
    like(post, 12)
    like(factories.post(), 40, days_old=30)
    for _ in range(2):
        bursts.search(seconds=0)

    assert suspects(desk) == [(post, 12)]


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 3)), min_size=15, max_size=60))
def test_whatever_is_called_a_burst_meets_the_stated_rule(steps):
    at, likes = datetime(2020, 1, 1, tzinfo=UTC), []
    for number, (minutes, days_old) in enumerate(steps):
        at += timedelta(minutes=minutes)
        likes.append(bursts.Sample(number, at, at - timedelta(days=days_old)))

    if burst := bursts.strongest(likes):
        new = sum(like.is_new for like in burst)
        assert new >= max(bursts.MIN_LIKES, len(burst) - new)
        assert burst[-1].liked_at - burst[0].liked_at <= bursts.WINDOW
        assert burst == likes[burst[0].like_id : burst[-1].like_id + 1]
