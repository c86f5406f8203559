import json
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask, PeriodicTasks
from redis import ConnectionError

from config import celery
from config.ops import scheduler
from engagement.models import Heartbeat, ReconcileRun
from engagement.reconcile import schedule
from engagement.storage import jobs

REFRESH = "engagement.tasks.refresh"
TASKS = "/admin/django_celery_beat/periodictask/"


@contextmanager
def running_beat():
    beat = scheduler.Scheduler(app=celery.app)
    try:
        yield beat
    finally:
        beat.close()
        beat._finalize.cancel()


@pytest.fixture
def refresh(transactional_db, redis):
    """The refresh job's row, once a beat has stored the schedule."""
    with running_beat():
        return PeriodicTask.objects.get(name=REFRESH)


@pytest.fixture
def owner(client, django_user_model, transactional_db):
    client.force_login(django_user_model.objects.create_superuser("owner"))
    return client


def queued(redis):
    return [json.loads(message)["headers"] for message in redis.lrange(scheduler.QUEUE, 0, -1)]


def finished_ago(seconds):
    at = timezone.now() - timedelta(seconds=seconds)
    Heartbeat.objects.update_or_create(name=REFRESH, defaults={"finished_at": at})


def is_reported_stale(client):
    return REFRESH in client.get("/healthz").json()["stale_jobs"]


def test_beat_starts_with_every_job_and_keeps_an_unread_queue_short(
    transactional_db, redis, settings, monkeypatch
):
    beat = scheduler.Scheduler(app=celery.app)
    beat.tick()
    assert redis.llen(scheduler.QUEUE) == len(settings.JOB_SECONDS)
    newest = redis.lindex(scheduler.QUEUE, 0)

    monkeypatch.setattr(scheduler, "QUEUE_LIMIT", 1)
    beat.close()
    beat._finalize.cancel()
    assert redis.lrange(scheduler.QUEUE, 0, -1) == [newest]


def test_a_worker_that_hears_nothing_drops_its_connection():
    step = celery.ReconnectOnSilence(None)
    step.hear()
    step.check()
    step.heard_at -= celery.SILENCE_SECONDS + 1
    with pytest.raises(ConnectionError):
        step.check()


def test_some_job_is_frequent_enough_for_silence_to_mean_a_fault(settings):
    assert 2 * min(settings.JOB_SECONDS.values()) <= celery.SILENCE_SECONDS


def test_an_edited_interval_survives_a_restart_and_health_follows_it(refresh, owner):
    hourly = IntervalSchedule.objects.create(every=1, period="hours")
    edit = {"interval": hourly.pk, "enabled": "on"}
    assert owner.post(f"{TASKS}{refresh.pk}/change/", edit).status_code == 302
    with running_beat() as beat:
        assert beat.schedule[REFRESH].schedule.seconds == jobs.interval(REFRESH) == 3600
    finished_ago(7000)
    assert not is_reported_stale(owner)
    finished_ago(7300)
    assert is_reported_stale(owner)


def test_a_disabled_job_stays_disabled_and_is_reported(refresh, owner):
    owner.post(TASKS, {"action": "disable_tasks", "_selected_action": refresh.pk})
    with running_beat() as beat:
        assert REFRESH not in beat.schedule
    finished_ago(60)
    assert is_reported_stale(owner)


def test_stored_rows_are_sent_with_no_expiry_and_new_jobs_join_them(refresh, redis, settings):
    PeriodicTask.objects.exclude(pk=refresh.pk).delete()
    PeriodicTask.objects.update(expire_seconds=10)
    with running_beat() as beat:
        beat.tick()
    sent = {(message["task"], message["expires"]) for message in queued(redis)}
    assert sent == {(job, None) for job in settings.JOB_SECONDS}


def test_a_job_whose_last_run_is_in_the_future_is_due_and_not_taken_for_healthy(refresh, client):
    PeriodicTask.objects.update(last_run_at=timezone.now() + timedelta(hours=1))
    with running_beat() as beat:
        assert beat.schedule[REFRESH].is_due().is_due
        assert not beat.reserve(beat.schedule[REFRESH]).is_due().is_due
    finished_ago(-3600)
    assert is_reported_stale(client)


def test_beat_notices_an_edit_that_is_dated_before_the_last(refresh):
    PeriodicTasks.objects.update(last_update=timezone.now() + timedelta(hours=1))
    with running_beat() as beat:
        beat.tick()
        refresh.enabled = False
        refresh.save()
        assert REFRESH not in beat.schedule


def test_the_admin_runs_the_selected_tasks(refresh, owner, redis):
    page = owner.post(TASKS, {"action": "run_tasks", "_selected_action": refresh.pk}, follow=True)
    assert f"Sent to the worker: {REFRESH}." in page.text
    assert [message["task"] for message in queued(redis)] == [REFRESH]


def test_the_admin_says_when_tasks_cannot_be_sent(refresh, owner, monkeypatch, tmp_path):
    absent = celery.app.connection_for_write(f"redis+socket://{tmp_path}/absent.sock")
    monkeypatch.setattr(celery.app, "connection_for_write", lambda: absent)
    page = owner.post(TASKS, {"action": "run_tasks", "_selected_action": refresh.pk}, follow=True)
    assert "Redis is not answering" in page.text


def test_the_admin_adds_only_jobs_that_exist_and_have_an_interval(refresh, owner):
    row = {"name": "More", "task": REFRESH, "interval": refresh.interval_id}
    assert owner.post(f"{TASKS}add/", row | {"task": "no.such.job"}).status_code == 200
    assert owner.post(f"{TASKS}add/", row | {"interval": ""}).status_code == 200
    assert owner.post(f"{TASKS}add/", row).status_code == 302


def test_a_built_in_job_cannot_be_deleted_even_with_its_interval(refresh, owner):
    interval = f"/admin/django_celery_beat/intervalschedule/{refresh.interval_id}/"
    assert owner.get(f"{interval}change/").status_code == 200
    for path in (f"{TASKS}{refresh.pk}/", interval):
        assert f"built-in job {REFRESH}" in owner.post(f"{path}delete/", {"post": "yes"}).text
    owner.post(TASKS, {"action": "delete_selected", "_selected_action": refresh.pk, "post": "yes"})
    assert PeriodicTask.objects.filter(name=REFRESH).exists()


def test_reconcile_runs_although_its_last_run_is_in_the_future(transactional_db):
    later = timezone.now() + timedelta(hours=1)
    ReconcileRun.objects.create(trigger="beat")
    ReconcileRun.objects.update(started_at=later, finished_at=later)
    assert schedule.take_turn() is not None
