"""Work on any number of rows, in steps that each finish well inside a statement timeout."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from django.db import transaction
from django.db.models import F, Lookup, QuerySet

from engagement.storage import sql

ROWS = 5_000

# When one post or account holds much of a table, Postgres expects to meet its rows at once and
# reads the table from the start, for every batch. A bitmap scan collects all of them first.
INDEXES_ONLY = """
SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
       set_config('jit', 'off', true)
"""


@contextlib.contextmanager
def by_index(options: str = INDEXES_ONLY) -> Iterator[None]:
    """A transaction that prefers index scans. By default plain ones, which a LIMIT stops early."""
    with transaction.atomic():
        sql.rows(options)
        yield


def repeat(step: Callable[[], object], seconds: float) -> None:
    """Take a step, and more for about this long, while each says that work is left."""
    deadline = time.monotonic() + seconds
    while step() and time.monotonic() < deadline:
        pass


class _EqualsAny(Lookup):
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, _ = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::bigint[])", [sql.array([self.rhs])]


def under(rows: QuerySet[Any], column: str, value: int) -> QuerySet[Any]:
    """Filter rows that are sorted descending to `column = value`, using that column's index.

    With `=`, Postgres may scan an index on the sort key and discard most of what it reads. With
    `= ANY`, the column stays part of the ORDER BY, which only its own index can satisfy.
    """
    return rows.filter(_EqualsAny(F(column), value)).order_by(f"-{column}", *rows.query.order_by)
