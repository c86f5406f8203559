"""Keeps secrets and readers' addresses out of the log, and an outage from flooding it."""

import logging
import re
import time
from collections.abc import Iterable
from typing import Any

import psycopg
import redis

REMOVED = "[removed]"
SENSITIVE = re.compile(
    r"""
      (?<=://) [^\s/]{1,500} (?=@)                              # the user and password of a URL
    | (?<=Bearer\ ) \S+
    | [\w.+%-]{1,64} @ [\w-]{1,63} (?:\.[\w-]{1,63})+           # a mail address
    | (?<![\w.]) (?!127\.) (?:\d{1,3}\.){3} \d{1,3} (?!\w|\.\d) # IPv4, except loopback
    | (?<![\w:]) (?: (?:[\da-f]{1,4}:){7} [\da-f]{1,4}          # IPv6, in full
                   | (?:[\da-f]{1,4}:){1,7} (?::[\da-f]{0,4}){1,7} ) (?![\w:])
    | (?<![\w-]) (?=[\w-]*\d) [\w-]{32,}                        # a token, key or signature
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Postgres quotes the row, the input or the statement that it refused.
QUOTED_BY_POSTGRES = re.compile(
    r"""((?:DETAIL|CONTEXT|LINE \d+): |invalid input [\w ]+: ).*""",
)
OUTAGES = (
    psycopg.OperationalError,
    psycopg.errors.ReadOnlySqlTransaction,
    redis.ConnectionError,
    redis.TimeoutError,
    ConnectionError,
)
REPEAT_SECONDS = 10


class Redacting(logging.Formatter):
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s", "%Y-%m-%d %H:%M:%S")
        self.secrets = [re.compile(rf"(?<!\w){re.escape(each)}(?!\w)") for each in secrets if each]

    def format(self, record: logging.LogRecord) -> str:
        text = QUOTED_BY_POSTGRES.sub(rf"\1{REMOVED}", super().format(record))
        for pattern in (*self.secrets, SENSITIVE):
            text = pattern.sub(REMOVED, text)
        return text

    def formatException(self, info: Any) -> str:
        """An outage is not a bug, so it is logged as one line and not as a traceback."""
        error = info[1]
        while error is not None:
            if isinstance(error, OUTAGES):
                return f"{type(error).__name__}: {' '.join(str(error).split())}"
            error = error.__cause__ or error.__context__
        return super().formatException(info)


class RoutesNotPaths(logging.Filter):
    """Names a request by its route. The path of a password reset is a credential."""

    def filter(self, record: logging.LogRecord) -> bool:
        request = getattr(record, "request", None)
        if hasattr(request, "resolver_match") and request and isinstance(record.args, tuple):
            route = f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"
            # Django escapes the arguments of these records.
            path = request.path.encode("unicode_escape").decode("ascii")
            record.args = tuple(route if each == path else each for each in record.args)
        return True


class NoRepeats(logging.Filter):
    """Lets through one record of a kind every REPEAT_SECONDS, noting how many were held back."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[object, tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        error = record.exc_info[0] if record.exc_info else None
        # Other records, such as repairs, count as repeats only if their whole text is the same.
        noisy = error or record.name.startswith(("django.", "celery.", "kombu."))
        about = record.args if record.name == "django.request" else None
        kind = (record.name, (str(record.msg), error, about) if noisy else record.getMessage())
        now = time.monotonic()
        until, held = self.seen.get(kind, (0.0, 0))
        if now < until:
            self.seen[kind] = (until, held + 1)
            return False
        if len(self.seen) > 1000:
            self.seen.clear()
        self.seen[kind] = (now + REPEAT_SECONDS, 0)
        if held:
            record.msg = f"{str(record.msg).rstrip()} (and {held} more like it)"
        return True


def configuration(secrets: list[str]) -> dict[str, Any]:
    """Warnings and errors go to standard error. Nothing goes to a file, or by mail."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"redacting": {"()": Redacting, "secrets": secrets}},
        "filters": {"routes": {"()": RoutesNotPaths}, "repeats": {"()": NoRepeats}},
        "handlers": {
            "stderr": {
                "class": "logging.StreamHandler",
                "formatter": "redacting",
                "filters": ["routes", "repeats"],
            },
        },
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "django": {"handlers": [], "level": "WARNING"},
            # A 404 or a 429 is the client's affair, and any client could fill the log with them.
            "django.request": {"level": "ERROR"},
        },
    }
