"""Lets writes that arrive together in one process share a statement, and so a commit."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

Write = TypeVar("Write")
Result = TypeVar("Result")

# A write goes ahead after this long, so a commit that is stuck on a lock holds up no later one.
PATIENCE_SECONDS = 0.05


class GroupCommit(Generic[Write, Result]):
    """`commit` takes several writes, and gives a result for each once all are durable.

    A write that finds no commit under way is made at once. Those that arrive during one form the
    next group, which the first of them commits. Nothing outlives the calls, so nothing can be lost.
    """

    def __init__(self, commit: Callable[[list[Write]], list[Result]]) -> None:
        self.commit = commit
        self.joining, self.committing = threading.Lock(), threading.Lock()
        self.followers: list[tuple[Write, Future[Result]]] | None = None

    def __call__(self, write: Write) -> Result:
        """Returns, or raises, as the commit that held this write did."""
        future: Future[Result] | None = None
        with self.joining:
            if self.followers is None:
                self.followers = []
            else:
                self.followers.append((write, future := Future()))
        return future.result() if future else self._lead(write)

    def _lead(self, write: Write) -> Result:
        in_turn = self.committing.acquire(timeout=PATIENCE_SECONDS)
        with self.joining:
            followers, self.followers = self.followers or [], None
        try:
            own, *results = self.commit([write, *(theirs for theirs, _ in followers)])
        except BaseException as error:
            for _, future in followers:
                future.set_exception(error)
            raise
        finally:
            if in_turn:
                self.committing.release()
        for (_, future), result in zip(followers, results, strict=True):
            future.set_result(result)
        return own
