"""Raw SQL for the paths where building an ORM query costs more than running it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, InternalError, connections
from psycopg import Cursor, adapters, pq
from psycopg.errors import ReadOnlySqlTransaction

MAX_ID = 2**63 - 1
MAX_CURSORS = 100

_NATIVE_TIMES: Any = adapters.get_loader(adapters.types["timestamptz"].oid, pq.Format.TEXT)

T = TypeVar("T")
Parameters = Mapping[str, Any] | None


def prepared(statement: str, parameters: Parameters = None) -> list[Any]:
    """The rows of a short, frequent statement, which Postgres plans once per connection.

    Pass arrays as `(SELECT %(ids)s::bigint[])`. A planner that can see their length finds a
    plan of its own cheaper every time, and never settles on the prepared one.
    """
    database: Any = connections[DEFAULT_DB_ALIAS]
    database.close_if_health_check_failed()
    database.ensure_connection()
    with database.wrap_database_errors:
        statement, cursor = _cached_cursor(database.connection, statement)
        # Django's wrapper only matters to a broken transaction, and to tools that watch queries.
        watched = database.in_atomic_block or database.queries_logged or database.execute_wrappers
        (database._prepare_cursor(cursor) if watched else cursor).execute(statement, parameters)
        return cursor.fetchall()


def _cached_cursor(connection: Any, statement: str) -> tuple[str, Cursor]:
    """One cursor a statement. Given the same string object, psycopg reuses its adapters."""
    cached = vars(connection).setdefault("cached_cursors", {})
    if statement not in cached:
        if len(cached) >= MAX_CURSORS:
            cached.clear()
        cursor = Cursor(connection)
        # The session's zone is UTC already, which Django's loader would set again in Python.
        cursor.adapters.register_loader("timestamptz", _NATIVE_TIMES)
        cached[statement] = statement, cursor
    return cached[statement]


def rows(statement: str, parameters: Parameters = None) -> list[Any]:
    """The rows, if any, of a statement that is planned for these very parameters."""
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def array(numbers: Iterable[int | str]) -> str:
    """An array of numbers or hex strings, several times faster than psycopg adapts a list."""
    return f"{{{','.join(map(str, numbers))}}}"


def times(moments: Sequence[datetime | None]) -> str:
    """The same for times. It is empty if all are None, and `unnest` then pads it with NULL."""
    return array(at.isoformat() if at else "NULL" for at in moments) if any(moments) else "{}"


def among(ids: Sequence[int]) -> tuple[str, dict[str, Any]]:
    """The end of a condition that an id is one of these, and its parameters."""
    if isinstance(ids, range):
        return "BETWEEN %(first)s AND %(last)s", {"first": ids[0], "last": ids[-1]}
    return "= ANY(%(ids)s::bigint[])", {"ids": array(ids)}


def split(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def in_transaction() -> bool:
    return connections[DEFAULT_DB_ALIAS].in_atomic_block


@contextmanager
def unless_read_only() -> Iterator[None]:
    """For a write that a read makes in passing, and must do without when the disk is full.

    A refused write aborts its transaction, so in one the block needs an `atomic` of its own.
    """
    try:
        yield
    except InternalError as error:
        if not isinstance(error.__cause__, ReadOnlySqlTransaction):
            raise


def lock(name: str, *, wait: bool = True, shared: bool = False) -> bool:
    """Hold a site-wide lock until the transaction ends. Without `wait`, False if it is taken.

    It is a statement of its own, so the next one's snapshot sees the last holder's work.
    """
    function = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
    function += "_shared" if shared else ""
    [(taken,)] = rows(f"SELECT {function}(hashtextextended(%(name)s, 0))", {"name": name})
    return wait or taken
