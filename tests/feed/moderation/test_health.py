from datetime import timedelta

import pytest
from django.utils import timezone

from engagement import counts
from engagement import tasks as counting
from engagement.models import CarriedLikes, CarriedViews, Heartbeat, HourlyTotal, Total
from feed.moderation import formatting, recounts, tasks
from ranking.trending import trending
from tests import factories
from tests.feed.moderation.staff import decide, page_of

HEALTH = "/admin/health/"


@pytest.fixture
def drifted(post):
    factories.likes(post, 10)
    factories.views(post, 4)
    CarriedViews.objects.create(post=post, views=100)
    counts.refresh()
    Total.objects.update(likes=999)
    return post


@pytest.mark.django_db(transaction=True)
def test_a_posts_page_shows_drift_and_reconcile_repairs_it(desk, drifted):
    page = page_of(desk, drifted)
    found = page.context["counts"]
    assert (found.rows, found.stored[:2], found.redis[:2]) == ((10, 104, 0), (999, 104), (10, 104))
    assert "disagrees with the rows" in page.text

    decide(desk, "reconcile", drifted)

    page = page_of(desk, drifted)
    assert page.context["counts"].stored.likes == 10
    assert "disagrees with the rows" not in page.text
    assert "999 → 10" in page.text
    assert "999 → 10" in desk.get(HEALTH).text


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ({"likes": 9}, "2 likes too many"),
        ({"likes": 6, "views": 0}, "1 like too few, 3 views too few"),
        ({"signed_in_views": 1}, "1 signed-in view too many"),
    ],
)
def test_a_damaged_hourly_total_is_flagged_and_its_repair_says_how(desk, post, damage, words):
    at = (timezone.now() - timedelta(days=1)).replace(hour=7, minute=8)
    factories.likes(post, 7, created_at=at)
    factories.views(post, 3, at=at)
    assert "hourly totals disagree" not in page_of(desk, post).text
    counts.refresh()
    HourlyTotal.objects.update(**damage)
    fault = f"The hour from {at:%Y-%m-%d} 07:00 UTC: {words}<"

    page = page_of(desk, post).text
    assert "hourly totals disagree" in page
    assert fault in page

    decide(desk, "reconcile", post)
    for page in (page_of(desk, post).text, desk.get(HEALTH).text):
        assert "hourly totals disagree" not in page
        assert fault in page


def test_replies_are_compared_and_repaired_too(desk, post, monkeypatch):
    hidden = factories.post(parent_id=post.pk)
    factories.posts(2, parent_id=hidden.pk)
    decide(desk, "hide", hidden)
    counts.refresh()
    Total.objects.filter(post_id=post.pk).update(replies=5)

    found = page_of(desk, post).context["counts"]
    assert (found.rows.replies, found.live.replies, found.drifted) == (2, 5, True)
    decide(desk, "reconcile", post)
    page = page_of(desk, post).text
    assert "Replies: 5 → 2" in page
    assert ">2 replies<" in page

    monkeypatch.setattr(recounts, "ROWS_IN_A_REQUEST", 2)
    assert recounts.compare(post.pk).rows.replies is None


def test_a_large_post_is_reconciled_by_the_worker(desk, drifted, monkeypatch):
    monkeypatch.setattr(recounts, "ROWS_IN_A_REQUEST", 5)

    decide(desk, "reconcile", drifted)
    page = page_of(desk, drifted)
    assert page.context["counts"].rows == (None, 104, 0)
    assert "A reconcile is under way" in page.text

    tasks.catch_up()
    assert "the rows held 10 likes and 104 views" in page_of(desk, drifted).text
    assert Total.objects.get().likes == 10


@pytest.mark.django_db(transaction=True)
def test_health_shows_the_backlog_and_names_a_stale_job(desk, post):
    for _ in range(3):
        factories.likes(post, 1)
    assert desk.get(HEALTH).context["backlog"] == "3"

    counting.refresh()
    page = desk.get(HEALTH)
    assert page.context["backlog"] == "0"
    assert "engagement.tasks.refresh" not in page.context["stale"]

    Heartbeat.objects.update(finished_at=timezone.now() - timedelta(minutes=10))
    page = desk.get(HEALTH)
    assert "engagement.tasks.refresh" in page.context["stale"]
    assert "10 minutes ago" in page.text


@pytest.mark.django_db(transaction=True)
def test_moderation_works_without_redis(desk, post, redis_down):
    ring = factories.likes(post, 3)

    decide(desk, "suspend", *ring)
    decide(desk, "reconcile", post)

    assert "Redis is not answering" in desk.get(HEALTH).text
    assert page_of(desk, post).context["counts"].live.likes == 0


def test_a_fault_in_a_merged_day_is_named_by_its_day(db):
    counting.compact()
    fault = {"hour": "2024-05-06T00:00:00+00:00", "likes": 2, "views": 0, "signed_in_views": 0}
    assert formatting.wrong_hour(fault) == "The day 2024-05-06: 2 likes too few"


def test_carried_likes_and_summed_views_are_no_drift(desk, post, settings):
    CarriedLikes.objects.create(post=post, likes=5)
    factories.views(post, 2, at=timezone.now() - timedelta(days=60))
    settings.KEEP_VIEW_DAYS = 30
    counts.refresh()
    counting.compact()

    assert not post.views.exists()
    assert recounts.compare(post.pk).rows == recounts.compare(post.pk).live == (5, 2, 0)
    assert "The likes include 5 imported" in page_of(desk, post).text


def test_a_posts_page_has_its_chart_and_the_parts_of_its_trending_score(desk, post):
    factories.likes(post, 7)
    counts.refresh()
    trending.recompute()

    page = page_of(desk, post)

    assert "Likes by hour: 7 in the range" in page.text
    assert "Place 1" in page.text
    assert f">{page.context['trending'].like_points:.1f}<" in page.text
