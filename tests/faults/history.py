"""What the clients asked for and what they were told. Times are `time.monotonic()`."""

from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

NO_ANSWER = 0


class Subject(NamedTuple):
    """One account's like or view of one post, or reply beneath it: a row, or the lack of one."""

    kind: str  # "likes", "views" or "replies"
    post: int
    account: int
    number: int = 0  # Tells an account's replies apart.


class Reply(NamedTuple):
    number: int  # Its text, which is known before its id.
    account: int
    above: tuple[int, ...]  # From the root to its parent.
    id: int | None = None

    @property
    def subjects(self):
        return [Subject("replies", post, self.account, self.number) for post in self.above]

    @property
    def is_moderated(self):
        """Only a moderator removes these, and only its author any other, so each has one order."""
        return self.number % 2 == 0


class Write(NamedTuple):
    """A change to a subject, from its first attempt to its acknowledgement."""

    subject: Subject
    wanted: bool
    changed: bool
    sent: float
    answered: float
    retried: bool = False
    by_moderator: bool = False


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


class Refusal(NamedTuple):
    """A write that was turned away because its account or its post was gone."""

    subject: Subject
    sent: float
    answered: float


class Removal(NamedTuple):
    """Accounts were suspended and let back, or accounts and posts were deleted."""

    accounts: set[int]
    posts: set[int]
    asked: float
    done: float  # Access had ended by now.
    undo_asked: float  # Infinite for a deletion.
    ended: float  # The last row had been moved back or deleted by now.

    @property
    def is_deletion(self):
        return self.undo_asked == inf

    def covers(self, subject):
        return subject.account in self.accounts or subject.post in self.posts


@dataclass
class History:
    writes: list[Write] = field(default_factory=list)
    shown: list[Shown] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    restore: Restore | None = None
    refusals: list[Refusal] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)

    def record(self, reply, visible, sent, answered, **how):
        """A reply came or went, which is a write to each post above it."""
        self.writes += [
            Write(subject, visible, True, sent, answered, **how) for subject in reply.subjects
        ]
