from datetime import timedelta

import pytest
from django.utils import timezone

from engagement import counts
from engagement import tasks as counting
from engagement.models import CarriedViews, Heartbeat, Total
from feed.moderation import recounts, tasks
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
    assert (found.rows, found.stored[:2], found.redis[:2]) == ((10, 104), (999, 104), (10, 104))
    assert "disagrees with the rows" in page.text

    decide(desk, "reconcile", drifted)

    page = page_of(desk, drifted)
    assert page.context["counts"].stored.likes == 10
    assert "disagrees with the rows" not in page.text
    assert "999 → 10" in page.text
    assert "999 → 10" in desk.get(HEALTH).text


def test_a_large_post_is_reconciled_by_the_worker(desk, drifted, monkeypatch):
    monkeypatch.setattr(recounts, "ROWS_IN_A_REQUEST", 5)

    decide(desk, "reconcile", drifted)
    page = page_of(desk, drifted)
    assert page.context["counts"].rows == (None, 104)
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


def test_a_posts_page_has_its_chart_and_the_parts_of_its_trending_score(desk, post):
    factories.likes(post, 7)
    counts.refresh()
    trending.recompute()

    page = page_of(desk, post)

    assert "Last 48 hours: 7 likes" in page.text
    assert "Place 1" in page.text
    assert f">{page.context['trending'].like_points:.1f}<" in page.text
