"""Classifying each staged row, and then writing the new ones in short transactions.

A plan is a temporary table, `plan_NAME`. A row of it has a `problem` if it is rejected, a `skip`
if it is passed over, and else is new. Making a plan only reads the site, so a dry run stops there.
"""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from django.db import IntegrityError, OperationalError, connection, transaction
from psycopg import errors

from engagement import counts, ledger
from engagement.storage import sql
from feed.importer.errors import Refusal

LOCK = "hashtextextended('import', 0)"  # An import holds it from start to end.
# A reader who needs one of a batch's rows waits for that batch alone: about a tenth of a second.
BATCH = 5_000
FOLD_EVERY = 25_000
# Below Postgres's `deadlock_timeout`, so that in a deadlock the import is rolled back.
LOCK_TIMEOUT = "200ms"
RETRY_SECONDS = 600

# Takes a label, and how much is done out of how much. It must not use the database.
Progress = Callable[[str, int, int], None]
# A statement whose row count is the number of rows that it made, or a function that returns that.
Write = str | Callable[[Mapping[str, Any]], int]


class RowCounts(NamedTuple):
    created: int
    skipped: Counter[str]  # By reason.
    rejected: Counter[str]

    @property
    def read(self) -> int:
        return self.created + self.skipped.total() + self.rejected.total()

    def with_created(self, created: int) -> "RowCounts":
        """These counts of a plan, once so many of its new rows could be written."""
        conflicts = Counter({"changed here during the import": self.created - created})
        return RowCounts(created, self.skipped + conflicts, self.rejected)


# The connection check ends a killed import's statement, which would keep the import lock.
# Recursive queries have estimates high enough for Postgres to compile them, however few their rows.
PLANNING = """
SET LOCAL work_mem = '64MB';
SET LOCAL jit = off;
SET LOCAL default_statistics_target = 10;
SET LOCAL client_connection_check_interval = '250ms'
"""
NUMBERED = """
SELECT *, row_number() OVER (ORDER BY coalesce(problem, skip) IS NOT NULL, {order}) AS place
FROM ({query}) planned
"""
COUNT_ROWS = "SELECT problem, skip, count(*) FROM plan_{name} GROUP BY 1, 2"


class Planner:
    """Binds `source` and `dry_run` in every statement, and `first` and `last` in a write."""

    def __init__(self, *, source: str, dry_run: bool, progress: Progress) -> None:
        self.dry_run = dry_run
        self.progress = progress
        self.parameters = {"source": source, "dry_run": dry_run}
        self._fold_thread = ThreadPoolExecutor(1)
        self._folding: Future[None] | None = None
        self._unfolded = 0

    def run(self, statement: str, **parameters: Any) -> list[Any]:
        with transaction.atomic():
            sql.rows(PLANNING)
            return sql.rows(statement, self.parameters | parameters)

    def materialize(self, table: str, query: str, **parameters: Any) -> None:
        """Store a query's rows in a temporary table."""
        self.run(f"CREATE TEMPORARY TABLE {table} AS {query}; ANALYZE {table}", **parameters)

    def plan(self, name: str, query: str, *, order: str = "line") -> RowCounts:
        """Make `plan_NAME`, in which the new rows have the places 1, 2, ... in this order."""
        self.progress(f"Checking {name}", 0, 1)
        self.materialize(f"plan_{name}", NUMBERED.format(query=query, order=order))
        planned = self.count(name)
        self.progress(f"Checking {name}", 1, 1)
        return planned

    def count(self, name: str) -> RowCounts:
        new, skipped, rejected = 0, Counter[str](), Counter[str]()
        for problem, skip, rows in self.run(COUNT_ROWS.format(name=name)):
            if problem:
                rejected[problem] += rows
            elif skip:
                skipped[skip] += rows
            else:
                new = rows
        return RowCounts(new, skipped, rejected)

    def execute(self, name: str, planned: RowCounts, write: Write, *, table: str) -> RowCounts:
        """Write a plan's new rows. `write` takes a range of places, and says how many it made."""
        if self.dry_run or not planned.created:
            return planned
        self.run(f"CREATE INDEX ON plan_{name} USING brin (place) WITH (pages_per_range = 8)")
        created = 0
        for first in range(1, planned.created + 1, BATCH):
            last = min(first + BATCH - 1, planned.created)
            created += commit(write, self.parameters | {"first": first, "last": last})
            self._fold_in_background(last - first + 1)
            self.progress(f"Writing {name}", last, planned.created)
        if created >= BATCH:
            sql.rows(f"ANALYZE (SKIP_LOCKED) {table}")
        return planned.with_created(created)

    def load(
        self, name: str, query: str, write: Write, *, table: str, order: str = "line"
    ) -> RowCounts:
        """Make a plan and execute it, where nothing has to happen in between."""
        return self.execute(name, self.plan(name, query, order=order), write, table=table)

    def close(self) -> None:
        self._fold_thread.shutdown()

    def _fold_in_background(self, rows: int) -> None:
        """Keep the ledger short, on a second connection. Writing waits if folding falls behind."""
        self._unfolded += rows
        if self._unfolded >= FOLD_EVERY:
            if self._folding:
                self._folding.result()
            self._folding = self._fold_thread.submit(_fold)
            self._unfolded = 0


def perform(write: Write, parameters: Mapping[str, Any]) -> int:
    if callable(write):
        return write(parameters)
    with connection.cursor() as cursor:
        cursor.execute(write, parameters)
        return cursor.rowcount


def optimistic(unchecked: Write, checked: Write) -> Write:
    """Try the write that takes no locks. If it violates a constraint, use the checked one."""

    def write(parameters: Mapping[str, Any]) -> int:
        try:
            with transaction.atomic():
                return perform(unchecked, parameters)
        except IntegrityError:
            return perform(checked, parameters)

    return write


def commit(write: Write, parameters: Mapping[str, Any]) -> int:
    """Commit one batch. After a lock timeout or a deadlock, roll back and try again."""
    deadline = time.monotonic() + RETRY_SECONDS
    while time.monotonic() < deadline:
        try:
            with transaction.atomic():
                sql.rows(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'; SET LOCAL jit = off")
                return perform(write, parameters)
        except OperationalError as error:
            if not isinstance(error.__cause__, errors.LockNotAvailable | errors.DeadlockDetected):
                raise
        time.sleep(0.2)
    raise Refusal(
        f"Another transaction has held rows that the import needs for {RETRY_SECONDS} seconds. "
        "Run the import again once it has ended: what was loaded is kept."
    )


def _fold() -> None:
    try:
        counts.refresh_in_bulk()
        ledger.vacuum()
    finally:
        connection.close()
