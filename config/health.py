"""/healthz: whether the site can serve, and the state of each part."""

from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import F
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse, JsonResponse

from config import proxies
from engagement.models import Heartbeat
from engagement.scripts import RedisUnavailable, Script

PING = Script("return 1")


def job_ages() -> dict[str, float | None] | None:
    """Seconds since each job last finished, or None if it never has. None without Postgres."""
    try:
        ages = dict(Heartbeat.objects.values_list("name", Now() - F("finished_at")))
    except DatabaseError:
        return None
    return {
        job: round(ages[job].total_seconds(), 1) if job in ages else None
        for job in settings.JOB_SECONDS
    }


def is_stale(job: str, age: float | None) -> bool:
    """One missed turn, or a restart of the worker, is not yet news."""
    return age is None or age > 2 * settings.JOB_SECONDS[job] + 15


def redis_answers() -> bool:
    try:
        return bool(PING([]))
    except RedisUnavailable:
        return False


def report() -> dict[str, Any]:
    ages, redis = job_ages(), redis_answers()
    stale = [job for job, age in (ages or {}).items() if is_stale(job, age)]
    findings = {
        "Postgres is not answering, or has not been migrated.": ages is None,
        "Redis is not answering. Counts come from Postgres, and no job runs.": not redis,
        f"Stale jobs: {', '.join(stale)}. Check that a worker and beat are running.": stale,
        proxies.advice(): proxies.undeclared(),
    }
    problems = [problem for problem, found in findings.items() if found]
    return {
        "status": "down" if ages is None else "degraded" if problems else "ok",
        "problems": problems,
        "postgres": "down" if ages is None else "ok",
        "redis": "ok" if redis else "down",
        "job_age_seconds": ages or {},
        "stale_jobs": stale,
    }


def view(request: HttpRequest) -> HttpResponse:
    state = report()
    return JsonResponse(state, status=503 if state["status"] == "down" else 200)
