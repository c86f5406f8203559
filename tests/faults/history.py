"""What the clients asked for and what they were told. Times are `time.monotonic()`."""

from dataclasses import dataclass, field
from typing import NamedTuple

NO_ANSWER = 0


class Subject(NamedTuple):
    """One account's like or view of one post: a row, or the lack of one."""

    kind: str  # "likes" or "views"
    post: int
    account: int


class Write(NamedTuple):
    """A like, unlike or view, from its first attempt to its acknowledgement."""

    subject: Subject
    wanted: bool
    changed: bool
    sent: float
    answered: float
    retried: bool = False


class Shown(NamedTuple):
    """A count in an answer. A `live` one claims to be the rows at that moment."""

    kind: str
    post: int
    count: int
    sent: float
    answered: float
    live: bool = False


class Attempt(NamedTuple):
    status: int
    seconds: float


class Restore(NamedTuple):
    """The database went back to a backup. No write was in flight during either."""

    backed_up: float
    began: float
    ended: float


@dataclass
class History:
    writes: list[Write] = field(default_factory=list)
    shown: list[Shown] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    restore: Restore | None = None
