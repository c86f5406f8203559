import logging

import psycopg
import pytest
from django.db import IntegrityError, OperationalError, connection, transaction
from django.urls import ResolverMatch

from config.ops import logs


def record(message, *args, name="test", error=None, **extra):
    info = (type(error), error, error.__traceback__) if error else None
    made = logging.LogRecord(name, logging.ERROR, "", 0, message, args, info)
    made.__dict__.update(extra)
    return made


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("Cannot connect to redis://:p@ss@cache:6379/0", "p@ss"),
        ("postgresql://ada:hunter2@db/site is away", "hunter2"),
        ("Authorization: Bearer short", "short"),
        ("Referer https://x/reset/MQ/d2k1x0-0123456789abcdef0123456789abcdef/", "0123456789abcdef"),
        ("{'ada.l+x@example.co.uk': (550, b'No such user')}", "ada.l"),
        ("from 203.0.113.9.", "203.0"),
        ("from 203.0.113.9:4711", "203.0"),
        ("from [2001:db8::7]:4711", "2001:db8"),
        ("from 2001:db8:1:2::/64", "2001:db8"),
        ("from 2001:db8:0:1:2:3:4:5", "2001:db8"),
        ("535 refused: correct horse", "correct horse"),
    ],
)
def test_secrets_and_addresses_are_removed(line, secret):
    logged = logs.Redacting(["correct horse", ""]).format(record("%s", line))
    assert secret not in logged
    assert logs.REMOVED in logged


def test_what_an_operator_needs_is_kept():
    line = "12:30:45 post 1234567 at 127.0.0.1:8000, x::bigint, a_long_name_of_a_function_in_a_file"
    assert logs.Redacting().format(record(line)).endswith(line)


def test_the_row_that_postgres_refused_is_removed(db):
    name = "Ada" + " Lovelace"
    with connection.cursor() as cursor:
        cursor.execute("CREATE TEMP TABLE names (name text UNIQUE)")
        with pytest.raises(IntegrityError) as caught, transaction.atomic():
            cursor.execute("INSERT INTO names VALUES (%s), (%s)", [name, name])
    logged = logs.Redacting().format(record("failed", error=caught.value))
    assert "names_name_key" in logged
    assert name not in logged


def test_an_outage_gets_a_line_and_no_traceback():
    error = OperationalError()
    error.__cause__ = psycopg.OperationalError("connection\n refused")
    logged = logs.Redacting().format(record("failed", error=error))
    assert logged.splitlines()[1:] == ["OperationalError: connection refused"]


def test_a_request_is_named_by_its_route(rf):
    request = rf.get("/users/zoë/")
    request.resolver_match = ResolverMatch(print, (), {}, route="users/<name>/")
    failed = record("%s: %s", "Error", "/users/zo\\xeb/", request=request)
    logs.RoutesNotPaths().filter(failed)
    assert failed.getMessage() == "Error: /users/<name>/"


def test_repeats_are_held_back_and_counted(monkeypatch):
    now = [0]
    monkeypatch.setattr(logs.time, "monotonic", lambda: now[0])
    passes = logs.NoRepeats().filter
    assert [passes(record("Redis is away")) for _ in range(3)] == [True, False, False]
    assert all(passes(record("Repaired post %s", post)) for post in range(3))
    now[0] = logs.REPEAT_SECONDS
    later = record("Redis is away")
    assert passes(later)
    assert later.getMessage() == "Redis is away (and 2 more like it)"
