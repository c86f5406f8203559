import pytest
from redis import ConnectionError

from config import celery
from config.ops import scheduler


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
