from datetime import timedelta

import pytest
from django.core.cache import cache
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from config.ops import proxies
from engagement.models import Heartbeat, LedgerEntry, ReconcileRun, Repair


@pytest.fixture(autouse=True)
def jobs_have_run(db, settings, monkeypatch):
    monkeypatch.setattr(proxies, "_next_report", 0.0)
    cache.delete_pattern("undeclared-proxy:*")
    for job in settings.JOB_SECONDS:
        Heartbeat.objects.create(name=job, finished_at=timezone.now())


def test_a_healthy_site_reports_each_part_whatever_host_is_asked(client, settings):
    state = client.get("/healthz", HTTP_HOST="10.0.0.7").json()
    assert (state["status"], state["postgres"], state["redis"]) == ("ok", "ok", "ok")
    assert state["job_age_seconds"].keys() == settings.JOB_SECONDS.keys()
    assert state["search_model"] in ("ready", "downloading", "missing")


def test_a_job_that_is_late_or_has_never_run_is_named_and_the_site_still_serves(client):
    Heartbeat.objects.filter(name__startswith="engagement").update(
        finished_at=timezone.now() - timedelta(seconds=60)
    )
    Heartbeat.objects.filter(name="feed.tasks.purge").delete()
    response = client.get("/healthz")
    assert (response.status_code, response.json()["status"]) == (200, "degraded")
    assert response.json()["stale_jobs"] == [
        "engagement.tasks.refresh",
        "engagement.tasks.compact",
        "feed.tasks.purge",
    ]


@pytest.mark.parametrize(
    ("declared", "peer", "headers", "reported"),
    [
        (0, "127.0.0.1", {}, False),
        (0, "127.0.0.1", {"X-Forwarded-For": "8.8.8.8"}, True),
        (0, "10.0.0.2", {"X-Real-IP": "8.8.8.8"}, True),
        (0, "8.8.4.4", {"X-Forwarded-For": "8.8.8.8"}, False),
        (1, "127.0.0.1", {"X-Forwarded-For": "8.8.8.8"}, False),
        (1, "127.0.0.1", {"X-Forwarded-For": "10.0.0.9, 8.8.8.8"}, False),
        (1, "127.0.0.1", {"X-Forwarded-For": "8.8.8.8, 10.0.0.9"}, True),
        (1, "127.0.0.1", {"X-Forwarded-For": "unknown,"}, False),
    ],
)
def test_an_undeclared_proxy_is_reported(
    client, settings, caplog, declared, peer, headers, reported
):
    settings.TRUSTED_PROXIES = declared
    client.get("/", REMOTE_ADDR=peer, headers=headers)
    assert ("TALLYFEED_TRUSTED_PROXIES" in caplog.text) == reported
    assert client.get("/healthz").json()["problems"] == [proxies.advice()] * reported


def test_metrics_are_closed_without_the_token(client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "sesame"
    assert client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers={"Authorization": "Bearer sésame"}).status_code == 401


def test_metrics_show_the_backlog_and_drift(client, settings):
    settings.METRICS_TOKEN = "sesame"
    LedgerEntry.objects.bulk_create(LedgerEntry(post_id=1, likes=1) for _ in range(3))
    numbers = {"found_likes": 9, "true_likes": 1, "found_views": 0, "true_views": 0}
    run = ReconcileRun.objects.create(trigger="beat")
    Repair.objects.create(run=run, post_id=1, place="total", **numbers)
    text = client.get("/metrics", headers={"Authorization": "Bearer sesame"}).text
    figures = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert figures[("tallyfeed_ledger_backlog",)] == 3
    assert figures["tallyfeed_drifted_posts", "total"] == 1
    assert figures["tallyfeed_drifted_posts", "redis"] == 0
