"""The admin's first page, and the count health page."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.contrib import admin
from django.db.models import Count, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from engagement.models import LedgerEntry, ReconcileRun, Repair
from engagement.storage import batches, jobs, redis
from feed.models import Post, User
from feed.moderation import bounded_counts, bursts, reports, roles
from feed.moderation.models import Decision, PendingAccount, Recount
from feed.posts import held
from feed.spam import standing
from ranking.trending import rings

REFRESH = "engagement.tasks.refresh"
WAITING: dict[str, QuerySet[Any]] = {
    "Deleted posts whose rows are still going": Post.objects.filter(deleted_at__isnull=False),
    "Deleted accounts whose rows are still going": User.objects.filter(deleted_at__isnull=False),
    "Suspensions and undos whose likes are still moving": PendingAccount.objects.all(),
    "Posts waiting to be reconciled": Recount.objects.filter(pending=True),
}


class Job(NamedTuple):
    name: str
    every: timedelta
    age: timedelta | None
    stale: bool


def summary(moderator: User) -> dict[str, Any]:
    cases = reports.queue().filter(roles.readable_cases(moderator))
    return {
        "reported": bounded_counts.count(cases.order_by("report_count")),
        "held": bounded_counts.count(held.waiting().order_by("pk")),
        "flagged": bounded_counts.count(standing.flagged().order_by("pk")),
        "suspicious": bounded_counts.count(bursts.listed().order_by("new_likes")),
        "rings": rings.listed().count(),
        "decisions": Decision.objects.order_by("-pk")[:10],
        **_services(),
    }


def health(request: HttpRequest) -> HttpResponse:
    runs = ReconcileRun.objects.filter(dry_run=False)
    finished = runs.filter(finished_at__isnull=False)
    today = finished.filter(started_at__gt=timezone.now() - timedelta(hours=24))
    with batches.by_index():
        context = {
            "title": "Count health",
            "backlog": bounded_counts.count(LedgerEntry.objects.order_by("pk"), 100_000),
            "last_run": finished.order_by("-started_at").first(),
            "today": today.aggregate(
                runs=Count("*"),
                checked=Sum("checked", default=0),
                drifted=Sum("drifted", default=0),
            ),
            "repairs": list(Repair.objects.select_related("run").order_by("-pk")[:50]),
            "waiting": {
                name: bounded_counts.count(rows.order_by("pk")) for name, rows in WAITING.items()
            },
        }
    context |= _services() | admin.site.each_context(request)
    return TemplateResponse(request, "admin/moderation/health.html", context)


def _services() -> dict[str, Any]:
    schedule = {
        name: Job(
            name,
            every=timedelta(seconds=jobs.interval(name)),
            age=None if age is None else timedelta(seconds=age),
            stale=jobs.is_stale(name, age),
        )
        for name, age in jobs.ages().items()
    }
    return {
        "jobs": schedule.values(),
        "refresh": schedule[REFRESH],
        "stale": [job.name for job in schedule.values() if job.stale],
        "redis": redis.answers(),
    }
