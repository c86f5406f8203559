"""Judges a history against the rows and totals that it left. It knows nothing of the product."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from math import inf

import numpy as np

from tests.faults.history import Shown, Subject

PROMISED_SECONDS = 30


@dataclass
class Verdict:
    lost: int
    counted_twice: int
    untrue: list[Shown]
    stalest_seconds: float


class Timeline:
    """The least and the most that one count can have been at each moment.

    A change took effect at some unknown moment between its request and its answer, so it widens
    the range when it is sent and narrows it again when it is answered. One whose first attempt
    failed stays in flight for `grace` seconds more: it may have died on its way to Redis.
    """

    def __init__(self, changes, *, grace):
        steps = [(-inf, 0, 0)]
        for step, sent, answered, retried in changes:
            answered += grace * retried
            steps += [(sent, min(step, 0), max(step, 0)), (answered, max(step, 0), min(step, 0))]
        self.times, least, most = np.array(sorted(steps, key=lambda step: step[0])).T
        self.least, self.most = least.cumsum(), most.cumsum()

    def staleness(self, shown):
        """How long before its request the count was last true: 0 if during it, inf if never."""
        known = self.times.searchsorted(shown.answered, side="right")
        fits = (self.least[:known] <= shown.count) & (shown.count <= self.most[:known])
        if not fits.any():
            return inf
        over = known - fits[::-1].argmax()
        return 0 if over == known else max(shown.sent - float(self.times[over]), 0)


class Model:
    """The rows that a history must have left, worked out from its requests alone."""

    def __init__(self, history):
        self.rows = set()
        self.asked = set()
        self.contradicted = set()
        self.changes = defaultdict(list)
        # One client owns each subject, so this is the order in which its writes were applied.
        writes = sorted(history.writes, key=lambda write: write.sent)
        for removal in history.removals:
            self.check_closed(removal, writes)
            # A view of a deleted post is answered, and records nothing.
            writes = [
                write
                for write in writes
                if write.changed
                or write.subject.post not in removal.posts
                or write.answered < removal.asked
            ]
        if restore := history.restore:
            self.apply(write for write in writes if write.sent < restore.backed_up)
            saved = set(self.rows)
            self.apply(write for write in writes if restore.backed_up <= write.sent < restore.began)
            for subject in saved ^ self.rows:
                self.flip(subject, restore.began, restore.ended)
            writes = [write for write in writes if write.sent >= restore.began]
        self.apply(writes)
        for removal in history.removals:
            if removal.is_deletion:
                self.delete(removal)
            else:
                self.suspend(removal, writes)
        self.contradicted |= {
            refusal.subject
            for refusal in history.refusals
            if not any(_explains(removal, refusal) for removal in history.removals)
        }

    def apply(self, writes):
        for write in writes:
            self.asked.add(write.subject)
            changes = write.wanted != (write.subject in self.rows)
            if changes:
                self.flip(write.subject, write.sent, write.answered, retried=write.retried)
            # A later write can cover a loss, but its answer gives it away. A retry may find the
            # work done by the attempt that got no answer.
            if write.changed != changes and not (changes and write.retried):
                self.contradicted.add(write.subject)

    def check_closed(self, removal, writes):
        """Nothing may be accepted from an account, or for a post, while it is gone."""
        self.contradicted |= {
            write.subject
            for write in writes
            if removal.covers(write.subject)
            and not write.by_moderator
            and removal.done < write.sent <= write.answered < removal.undo_asked
            and (write.changed or write.subject.kind == "likes")
        }

    def delete(self, removal):
        """A post takes all its rows with it. An account takes all but its views."""
        for row in [row for row in self.rows if removal.covers(row)]:
            if row.kind != "views" or row.post in removal.posts:
                self.flip(row, removal.asked, removal.ended)

    def suspend(self, removal, writes):
        """The rows end as they were, but likes and replies may be out until the undo ends."""
        counted = {}
        for write in writes:
            if write.subject.kind != "views" and removal.covers(write.subject):
                if write.answered < removal.asked:
                    counted[write.subject] = write.wanted
                elif write.wanted and write.sent < removal.ended:
                    counted[write.subject] = True
        out, back = (-1, removal.asked, removal.ended), (1, removal.ended, removal.ended)
        for row in filter(counted.get, counted):
            self.changes[row.kind, row.post] += [(*out, False), (*back, False)]

    def flip(self, subject, sent, answered, *, retried=False):
        self.rows ^= {subject}
        step = 1 if subject in self.rows else -1
        self.changes[subject.kind, subject.post].append((step, sent, answered, retried))


def check(history, *, rows: list[Subject], totals, seconds=PROMISED_SECONDS):
    """`totals` has the site's final count for each (kind, post)."""
    model, found = Model(history), Counter(rows)
    repeated = {subject for subject, number in found.items() if number > 1}
    lost = (model.contradicted | (model.rows ^ found.keys()) & model.asked) - repeated
    extra_rows = sum(number - (subject in model.asked) for subject, number in found.items())
    row_counts = Counter((row.kind, row.post) for row in rows)
    errors = [total - row_counts[counter] for counter, total in totals.items()]

    timelines = {
        (*counter, live): Timeline(model.changes[counter], grace=0 if live else seconds)
        for counter in totals
        for live in (True, False)
    }
    ages = [
        (timelines[shown.kind, shown.post, shown.live].staleness(shown), shown)
        for shown in history.shown
        if shown.live or not _follows_restore(shown, history.restore, seconds)
    ]
    ages += [
        (inf, shown)
        for removal in history.removals
        for shown in history.shown
        if shown.post in removal.posts and shown.sent > removal.done
    ]
    return Verdict(
        lost=len(lost) + sum(-error for error in errors if error < 0),
        counted_twice=extra_rows + sum(error for error in errors if error > 0),
        untrue=[shown for age, shown in ages if age > (0 if shown.live else seconds)],
        stalest_seconds=max((age for age, _ in ages), default=0),
    )


def _explains(removal, refusal):
    over = inf if removal.is_deletion else removal.ended
    in_time = removal.asked < refusal.answered and refusal.sent < over
    return in_time and removal.covers(refusal.subject)


def _follows_restore(shown, restore, seconds):
    """Until it is replaced, a cached count adds new likes to ones that the restore took away."""
    return restore and restore.began <= shown.answered and shown.sent <= restore.ended + seconds
