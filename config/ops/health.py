"""/healthz: whether the site can serve, and the state of each part."""

from typing import Any

from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse

from config.ops import proxies
from engagement.storage import jobs, redis, sql
from engagement.storage.microbatch import MicroBatcher
from feed.mail import delivery
from ranking.search import embeddings


def job_ages() -> dict[str, float | None] | None:
    """None without Postgres."""
    try:
        return jobs.ages()
    except DatabaseError:
        return None


def report() -> dict[str, Any]:
    ages, has_redis = job_ages(), redis.answers()
    stale = [job for job, age in (ages or {}).items() if jobs.is_stale(job, age)]
    mail = None if ages is None else delivery.status()
    read_only = ages is not None and sql.rows("SHOW transaction_read_only") == [("on",)]
    findings = {
        "Postgres is not answering, or has not been migrated.": ages is None,
        "Postgres is read-only, so writes fail. Check that its disk has room.": read_only,
        "Redis is not answering. Counts come from Postgres, and no job runs.": not has_redis,
        f"Stale jobs: {', '.join(stale)}. Check that a worker and beat are running.": stale,
        "Mail is waiting: the mail server fails, or refuses TALLYFEED_EMAIL_URL.": mail
        and mail["error"],
        proxies.advice(): proxies.undeclared(),
    }
    problems = [problem for problem, found in findings.items() if found]
    return {
        "status": "down" if ages is None else "degraded" if problems else "ok",
        "problems": problems,
        "postgres": "down" if ages is None else "ok",
        "redis": "ok" if has_redis else "down",
        "job_age_seconds": ages or {},
        "stale_jobs": stale,
        "mail": mail,
        "search_model": embeddings.status(),
    }


# Anyone may ask, and no limit applies, so those who ask at the same time share one report.
_report_for = MicroBatcher[HttpRequest, dict[str, Any]](lambda asking: [report()] * len(asking))


def view(request: HttpRequest) -> HttpResponse:
    state = _report_for(request)
    return JsonResponse(state, status=503 if state["status"] == "down" else 200)
