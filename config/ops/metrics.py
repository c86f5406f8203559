"""/metrics: Prometheus figures, summed over the processes of one web server."""

import functools
import os
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from config.ops import health
from engagement.models import LedgerEntry, Repair
from engagement.storage import redis
from ranking.search import indexing

LATENCY = Histogram(
    "tallyfeed_request_seconds",
    "Time spent on a request inside Django.",
    ["view", "status"],
    buckets=(0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)


@functools.cache
def latency(view: str, status_class: int) -> Histogram:
    """Cached, because finding a series by its labels costs more than adding to it."""
    return LATENCY.labels(view, f"{status_class}xx")


def labelled(name: str, meaning: str, label: str, values: dict[str, float]) -> Gauge:
    gauge = Gauge(name, meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


class SiteState(Collector):
    """Figures read when asked for, and the same from every host."""

    def collect(self) -> Iterator[Metric]:
        ages = health.job_ages()
        up: dict[str, float] = {"postgres": ages is not None, "redis": redis.answers()}
        yield labelled("tallyfeed_up", "Whether a server answers.", "server", up)
        if ages is None:
            return
        yield labelled(
            "tallyfeed_job_age_seconds",
            "Time since a job last finished.",
            "task",
            {job: float("inf") if age is None else age for job, age in ages.items()},
        )
        backlog = LedgerEntry.objects.count()
        yield Gauge("tallyfeed_ledger_backlog", "Ledger rows not yet folded.", backlog)
        yield Gauge("tallyfeed_search_backlog", "Posts waiting to be embedded.", indexing.waiting())
        recent = Repair.objects.filter(run__started_at__gt=timezone.now() - timedelta(days=1))
        drifted = dict(recent.values_list("place").annotate(Count("post_id", distinct=True)))
        yield labelled(
            "tallyfeed_drifted_posts",
            "Posts whose count a reconcile found wrong in the last 24 hours.",
            "place",
            dict.fromkeys(Repair.Place.values, 0) | drifted,
        )


def view(request: HttpRequest) -> HttpResponse:
    token = settings.METRICS_TOKEN
    if not token:
        advice = "Set TALLYFEED_METRICS_TOKEN to turn /metrics on.\n"
        return HttpResponse(advice, "text/plain", status=404)
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}"):
        advice = "Send TALLYFEED_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(advice, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
    counters = MultiProcessCollector(None) if shared else REGISTRY
    figures = generate_latest(counters) + generate_latest(SiteState())
    return HttpResponse(figures, CONTENT_TYPE_LATEST)
