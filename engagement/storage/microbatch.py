"""Lets the requests that a web process is serving together share a trip to Postgres or Redis.

A trip costs several times what one more row in it does. So a request that needs one waits for the
others in progress, briefly, and the last to arrive makes it for all. The statement starts after
each of them asked, and each is answered after it has ended: no read is stale, and no write is
acknowledged before its commit. A request that is alone in its process does not wait.
"""

import math
import threading
from collections.abc import Callable, Hashable
from time import monotonic
from typing import Any, Generic, TypeVar

from engagement.storage import sql

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WAIT_SECONDS = 0.003
# A request that has taken this long is busy with something else, and nobody waits for it.
SLOW_SECONDS = 0.03
# A thread that has just answered is about to take the next request, which only the server can see.
# So as many requests are expected as there were at once within this time.
PEAK_SECONDS = 0.03
# Other requests may need other things. They are waited for only if two have met here this lately.
MET_SECONDS = 0.1


class Traffic:
    """The requests in progress in this process."""

    def __init__(self) -> None:
        self.began: dict[Hashable, float] = {}
        self.peak, self.peak_at = 0, 0.0
        self.waiting = 0  # In batches that have not started.
        self.lock = threading.Lock()

    def enter(self, request: Hashable) -> None:
        self.began[request] = now = monotonic()
        if len(self.began) >= self.peak or now - self.peak_at > PEAK_SECONDS:
            self.peak, self.peak_at = len(self.began), now

    def leave(self, request: Hashable) -> None:
        del self.began[request]

    def more_may_come(self, now: float) -> bool:
        slow = [began for began in list(self.began.values()) if now - began > SLOW_SECONDS]
        return self.waiting + len(slow) < self.peak


traffic = Traffic()


class _Batch:
    def __init__(self) -> None:
        self.items: list[Any] = []
        self.results: list[Any] = []
        self.error: BaseException | None = None
        self.unfinished = threading.Lock()
        self.unfinished.acquire()

    def wait(self, seconds: float = -1) -> bool:
        if finished := self.unfinished.acquire(timeout=seconds):
            self.unfinished.release()
        return finished


class MicroBatcher(Generic[Item, Result]):
    """Calls `run` with the items of one or more threads. It gives a result for each, in order."""

    def __init__(self, run: Callable[[list[Item]], list[Result]]) -> None:
        self.run = run
        self.gathering: _Batch | None = None
        self.running: set[_Batch] = set()
        self.met_at = -math.inf

    def __call__(self, item: Item) -> Result:
        """Returns, or raises, as the batch that held this item did."""
        # A transaction belongs to its own thread's connection.
        if traffic.peak < 2 or sql.in_transaction():
            return self.run([item])[0]
        with traffic.lock:
            now = monotonic()
            if self.gathering or self.running:
                self.met_at = now
            batch = self.gathering = self.gathering or _Batch()
            place = len(batch.items)
            batch.items.append(item)
            traffic.waiting += 1
            start_now = now - self.met_at > MET_SECONDS or not traffic.more_may_come(now)
        if start_now or (place == 0 and not batch.wait(MAX_WAIT_SECONDS)):
            self._start(batch)
        batch.wait()
        if batch.error:
            raise batch.error
        return batch.results[place]

    def _start(self, batch: _Batch) -> None:
        with traffic.lock:
            if self.gathering is not batch:
                return  # Another thread has started it.
            self.gathering = None
            self.running.add(batch)
            traffic.waiting -= len(batch.items)
        try:
            batch.results = self.run(batch.items)
        except BaseException as error:
            batch.error = error
        self.running.remove(batch)
        batch.unfinished.release()


# The LIMIT keeps Postgres from making it a join, so each key is one probe of an index.
LOOKUP = """
SELECT nth, found.* FROM unnest((SELECT %(keys)s::{kind}[])) WITH ORDINALITY wanted (key, nth),
     LATERAL ({statement} LIMIT 1) found
"""


def lookup(statement: str, *, kind: str) -> MicroBatcher[int | str, Any]:
    """A function from a key to the statement's first row, or None.

    The statement names the key `wanted.key`, which has the SQL type `kind`. A key is a number, or
    only letters and digits.
    """
    for_many = LOOKUP.format(statement=statement, kind=kind)

    def read(keys: list[int | str]) -> list[Any]:
        found: list[Any] = [None] * len(keys)
        for row in sql.prepared(for_many, {"keys": sql.array(keys)}):
            found[row[0] - 1] = row[1:]
        return found

    return MicroBatcher(read)
