"""How long a page should wait before it asks for its counts again.

Each web process decides from the polls that reach it. Those that a shared cache answers cost it
nothing, so a crowd behind one keeps a quick pace. Threads share the figures with no lock: a poll
that is lost here changes nothing that matters.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from time import monotonic

from django.http import HttpRequest

from feed.http import clients

POLLS = {"api:counts", "api:item_counts"}
# Views reach the display counts with each refresh, so asking more often would show little more.
QUICKEST = 5
SLOWEST = 60
# With the two seconds for which its answer is shared, a crowd's counts are then at most 10 s old.
QUICKEST_IN_CROWD = 8
IN_CROWD = "tallyfeed.in_crowd"  # In the META of a request whose answer will be shared.
# Each of this many polls a second adds a second's pause.
POLLS_A_STEP = 5
# No more than these count from one address in a second, so that it cannot slow the others' pages.
POLLS_AN_ADDRESS = 5
# Counts that stand still are asked for again after this part of the time that they have done so.
REST_SHARE = 0.1
SLOWEST_AT_REST = 30
MAX_REMEMBERED = 20_000


class Pace:
    def __init__(self) -> None:
        self.polls: Counter[str] = Counter()  # By address, since `counted_at`.
        self.counted_at, self.rate = monotonic(), 0.0
        self.first_seen: dict[int, float] = {}

    def under_load(self, network: str, now: float) -> float:
        if (seconds := now - self.counted_at) >= 1:
            polls, self.polls, self.counted_at = self.polls, Counter(), now
            counted = sum(min(n, POLLS_AN_ADDRESS) for n in list(polls.values()))
            # After a whole second with no poll, the crowd that sent those has gone.
            self.rate = counted / seconds if seconds < 2 else 0
        self.polls[network] += 1
        return min(self.rate / POLLS_A_STEP, SLOWEST)

    def at_rest(self, counts: Iterable[Hashable], now: float) -> float:
        if len(self.first_seen) > MAX_REMEMBERED:
            self.first_seen.clear()
        moved_at = max((self.first_seen.setdefault(hash(one), now) for one in counts), default=now)
        return min((now - moved_at) * REST_SHARE, SLOWEST_AT_REST)


_pace = Pace()


def under_load(request: HttpRequest) -> int:
    """Note one poll, and give the pause that the number of polls alone calls for."""
    return int(_pace.under_load(clients.network(request), monotonic()))


def poll_after(request: HttpRequest, counts: Iterable[Hashable]) -> int:
    """Note one poll, and give its pause in seconds.

    `counts` has a value for each post in the answer, made of its id and its numbers.
    """
    quickest = QUICKEST_IN_CROWD if IN_CROWD in request.META else QUICKEST
    return max(quickest, under_load(request), int(_pace.at_rest(counts, monotonic())))
