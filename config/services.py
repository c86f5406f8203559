"""Turns DATABASE_URL and REDIS_URL into the settings that Django and Celery want."""

from typing import Any

from psycopg.conninfo import conninfo_to_dict


def database(url: str) -> dict[str, Any]:
    options: dict[str, Any] = {"connect_timeout": 2, **conninfo_to_dict(url)}
    return {
        "ENGINE": "config.postgres",
        "NAME": options.pop("dbname", ""),
        **{key.upper(): options.pop(key, "") for key in ("user", "password", "host", "port")},
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        # Only statements sent through `engagement.sql` are prepared; None turns that off.
        "OPTIONS": {**options, "prepare_threshold": 5},
    }


def broker_url(url: str) -> str:
    return url.replace("unix://", "redis+socket://", 1)
