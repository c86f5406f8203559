"""A pytest plugin that gives each run a throw-away Postgres, Redis and data folder.

It replaces the environment before Django reads it, so no test can reach a site's data.
"""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from config.stack import StackError
from config.stack.postgres import Postgres
from config.stack.redis import Redis

THROW_AWAY = {
    "fsync": "off",
    "full_page_writes": "off",
    "max_connections": "300",
    "log_min_messages": "panic",
}


def throw_away_postgres(folder, settings=None):
    return Postgres(folder, settings=THROW_AWAY | (settings or {}))


def model_dir():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "tallyfeed" / "models"


def without_site_settings(environment):
    """The environment less all that configures a site. TALLYFEED_TEST_* is for tests."""
    return {
        name: value
        for name, value in environment.items()
        if name.startswith("TALLYFEED_TEST_")
        or not name.startswith(
            ("TALLYFEED_", "DATABASE_URL", "REDIS_URL", "PG", "CELERY_", "PROMETHEUS_")
        )
    }


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    for name in os.environ.keys() - without_site_settings(os.environ).keys():
        del os.environ[name]
    cleanup = ExitStack()
    early_config.add_cleanup(cleanup.close)
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tallyfeed-test-")))
    try:
        postgres = cleanup.enter_context(throw_away_postgres(folder))
        redis = cleanup.enter_context(Redis(folder))
    except StackError as error:
        raise pytest.UsageError(str(error)) from None
    os.environ.update(
        DATABASE_URL=postgres.url,
        REDIS_URL=redis.url,
        TALLYFEED_DATA_DIR=str(folder),
        TALLYFEED_MODEL_DIR=str(model_dir()),
    )
