"""Limits that are spent too often to ask Redis each time: daily views, and guests' reports of them.

A process adds up what a client spends, and tells the rate limiter once that is a thousandth of the
limit. So a client can pass a limit by that much, and one request's views, in each process.
"""

import math
import threading
from dataclasses import dataclass
from time import monotonic

from django.http import HttpRequest

from feed.http import clients, ratelimits

UNREPORTED_SHARE = 0.001
MAX_CLIENTS = 50_000
ROUNDING_SECONDS = 2  # Two answers about one window can put its end this far apart.


@dataclass(slots=True)
class Window:
    """What this process knows of one client's limit. Others may have spent more of it."""

    limit: int
    remaining: int
    ends_at: float
    unreported: int = 0

    def learn(self, allowance: ratelimits.Allowance, *, asked_at: float) -> None:
        """Threads get their answers in any order, so only a new window may raise what remains."""
        remaining = allowance.remaining - self.unreported
        ends_at = asked_at + allowance.reset_seconds
        is_new = ends_at > self.ends_at + ROUNDING_SECONDS
        self.remaining = remaining if is_new else min(remaining, self.remaining)
        self.ends_at = ends_at


_lock = threading.Lock()
_windows: dict[tuple[str, str, int | None], Window] = {}


def check(request: HttpRequest, scope: str, *, account: int | None) -> None:
    """Raise `RateLimited` if the client is known to have spent its budget."""
    window = _windows.get((scope, clients.network(request), account))
    if window and window.remaining <= 0 and (wait := window.ends_at - monotonic()) > 0:
        raise ratelimits.RateLimited(math.ceil(wait))


def charge(
    request: HttpRequest, scope: str, *, account: int | None, amount: int = 1
) -> ratelimits.Allowance:
    """Like `ratelimits.count`, but what remains may be overstated."""
    client, now = (scope, clients.network(request), account), monotonic()
    with _lock:
        window = _windows.get(client)
        if window is None or window.ends_at <= now:
            if len(_windows) >= MAX_CLIENTS:
                _make_room(now)
            limit = min(ratelimits.limits(scope, has_account=account is not None))
            window = _windows[client] = Window(limit, limit, now + ratelimits.RULES[scope].seconds)
        window.remaining -= amount
        window.unreported += amount
        if window.unreported < window.limit * UNREPORTED_SHARE and window.remaining >= 0:
            seconds = max(round(window.ends_at - now), 1)
            return ratelimits.Allowance(window.limit, window.remaining, seconds)
        amount, window.unreported = window.unreported, 0
    allowance = ratelimits.count(request, scope, account=account, amount=amount)
    with _lock:
        window.learn(allowance, asked_at=now)
    return allowance


def _make_room(now: float) -> None:
    """Forget all clients but those who have spent their limit."""
    spent = [pair for pair in _windows.items() if pair[1].remaining <= 0 and pair[1].ends_at > now]
    _windows.clear()
    _windows.update(spent[-MAX_CLIENTS // 2 :])
