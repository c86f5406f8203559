"""Fixtures for every test.

Counts only reach Redis from committed work, so a test of display counts or of concurrency is marked
`django_db(transaction=True)`. Inside the default test transaction, lists show live counts.
"""

import math

import pytest
from django_redis import get_redis_connection
from hypothesis import settings as hypothesis_settings
from redis.exceptions import ConnectionError

from engagement import viewers
from engagement.storage import microbatch
from engagement.storage import redis as redis_storage
from feed.http import budgets, crowds, pace, ratelimits
from feed.site import current
from feed.site.models import ONLY_ID, Site
from ranking import related
from ranking.models import ModelDigest
from ranking.search import download, embeddings
from tests import factories

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def clean_slate(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    get_redis_connection().flushdb()
    redis_storage._Client.retry_at = 0.0
    ratelimits.local_windows.clear()
    budgets._windows.clear()
    microbatch.traffic.peak = 0
    crowds._demands = crowds.Demands()
    pace._pace = pace.Pace()
    viewers._salt.cache_clear()
    related._searches = related.Searches()
    current._copy = current.Copy(Site(pk=ONLY_ID), check_at=math.inf)  # As in a running process.


@pytest.fixture
def redis():
    return get_redis_connection()


@pytest.fixture
def redis_down(monkeypatch):
    """No script reaches Redis for the rest of the test. The fault drill stops it for real."""

    def refuse(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(type(redis_storage._client.connection), "send_packed_command", refuse)


@pytest.fixture
def user(db):
    return factories.user()


@pytest.fixture
def post(db):
    """A post by someone other than `user`."""
    return factories.post()


@pytest.fixture
def model(db, settings):
    """The real model, downloaded once into the cache that all test runs share."""
    download.run()
    # Loading it records this, but an earlier test may have done that and been rolled back.
    digest = download.files().digest()
    ModelDigest.objects.get_or_create({"digest": digest}, model=settings.SEARCH_MODEL)
    return embeddings.encoder()


@pytest.fixture
def no_model(db, settings, tmp_path):
    settings.SEARCH_MODEL = str(tmp_path / "absent")
