"""Keeps costly requests from slowing the cheap ones, whichever view they go to.

Each web process adds up the time that an address costs it on each view, beyond what any cheap
request takes. An address that has spent its allowance is slowed to a share of one thread, and what
it sends on top of that is refused. A view that many addresses make costly gets half the threads.
Other views, and other addresses, are not touched.
"""

import math
import threading
import time
from collections.abc import Callable, Hashable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from feed.http import clients, errors, routes
from feed.http.ratelimits import RateLimited

# In seconds of processor time. A list or a like takes about one millisecond.
FREE_PER_REQUEST = 0.002
HEAVY, COSTLY = 0.004, 0.010
# Most of these views' work is done in Postgres, so they are charged their share of the clock.
CHARGED_FOR_WAITING = {
    "search",
    "api:search",
    "for_you",
    "api:for-you",
    "stats",
    "post_stats",
    "api:stats",
    "api:own-stats",
    "api:site-stats",
}
# An address is only slowed while others, or its own surplus requests, want the process.
BUSY_SECONDS = 1
MAX_KEYS = 10_000


class LeakyBucket:
    """Seconds spent, by key. They drain at `rate` a second, and `burst` of them are allowed."""

    def __init__(self, *, burst: float, rate: float) -> None:
        self.rate = rate * settings.RATE_LIMIT_SCALE
        self.burst_lasts = burst / rate
        self.empty_at: dict[Hashable, float] = {}
        self.lock = threading.Lock()

    def add(self, key: Hashable, seconds: float, now: float) -> None:
        with self.lock:
            empty_at = max(self.empty_at.pop(key, now), now) + seconds / self.rate
            # One stalled request must not lock its sender out for long.
            self.empty_at[key] = min(empty_at, now + self.burst_lasts + 1)
            # The least recently charged key comes first.
            while self.empty_at[first := next(iter(self.empty_at))] < now or (
                len(self.empty_at) > MAX_KEYS
            ):
                del self.empty_at[first]

    def wait(self, key: Hashable, now: float) -> float:
        """Seconds until the key is within its allowance again. Zero or less if it is."""
        return self.empty_at.get(key, 0) - self.burst_lasts - now


class FairnessMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response
        self.by_address = LeakyBucket(burst=2, rate=0.25)
        # Spending that whole burst on heavy requests would hold every thread for seconds. So
        # while other addresses call, those get a smaller one.
        self.in_company = LeakyBucket(burst=0.5, rate=0.25)
        self.by_view = LeakyBucket(burst=4, rate=0.5)
        self.slow_lane = threading.Semaphore(max(settings.WEB_THREADS // 4, 1))
        self.costly_lane = threading.Semaphore(max(settings.WEB_THREADS // 2, 1))
        self.running: set[HttpRequest] = set()
        self.others_seen_at = self.company_seen_at = self.limited_until = -math.inf

    def __call__(self, request: HttpRequest) -> HttpResponse:
        now = time.monotonic()
        if now < self.limited_until:
            view = _view(request)
            if (wait := self._wait(clients.network(request), view, now)) > 0:
                return self._slowly(request, wait, now)
            if self.by_view.wait(view, now) > 0:
                return self._in_costly_lane(request, now)
        self.others_seen_at = now
        return self._metered(request, now)

    def _wait(self, network: str, view: Hashable, now: float) -> float:
        wait = self.by_address.wait((network, view), now)
        if self.in_company.wait(network, now) <= 0:
            self.company_seen_at = now
        elif now - self.company_seen_at < BUSY_SECONDS:
            wait = max(wait, self.in_company.wait((network, view), now))
        return wait

    def _slowly(self, request: HttpRequest, wait: float, now: float) -> HttpResponse:
        # Refused and not queued: a request that waits holds a thread.
        if not self.slow_lane.acquire(blocking=False):
            self.others_seen_at = now
            return errors.too_many_requests(request, RateLimited(math.ceil(wait)))
        try:
            if now - self.others_seen_at < BUSY_SECONDS:
                time.sleep(wait)
            return self._in_costly_lane(request, time.monotonic())
        finally:
            self.slow_lane.release()

    def _in_costly_lane(self, request: HttpRequest, now: float) -> HttpResponse:
        if not self.costly_lane.acquire(blocking=False):
            return errors.busy(request)
        try:
            return self._metered(request, now)
        finally:
            self.costly_lane.release()

    def _metered(self, request: HttpRequest, began: float) -> HttpResponse:
        # Processor time, unlike the clock, does not grow when the site or its database is busy.
        before = time.thread_time()
        self.running.add(request)
        try:
            response = self.get_response(request)
        finally:
            sharing = len(self.running)
            self.running.remove(request)
        seconds, match = time.thread_time() - before, request.resolver_match
        if match and match.view_name in CHARGED_FOR_WAITING:
            seconds = (time.monotonic() - began) / sharing
        if seconds > FREE_PER_REQUEST and not _is_service(request):
            self._charge(clients.network(request), _view(request), seconds)
        return response

    def _charge(self, network: str, view: Hashable, seconds: float) -> None:
        now = time.monotonic()
        self.by_address.add((network, view), seconds - FREE_PER_REQUEST, now)
        if seconds > COSTLY:
            self.by_view.add(view, seconds, now)
        if seconds > HEAVY:
            self.in_company.add(network, seconds, now)
            self.in_company.add((network, view), seconds, now)
        wait = max(
            self.by_address.wait((network, view), now),
            self.by_view.wait(view, now),
            self.in_company.wait(network, now),
        )
        self.limited_until = max(self.limited_until, now + wait)


def _view(request: HttpRequest) -> tuple[bool, str]:
    """A form's page and its submission count apart."""
    match = routes.resolve(request.path_info)
    return request.method in ("GET", "HEAD"), match.view_name if match else ""


def _is_service(request: HttpRequest) -> bool:
    """The operator's own backend may use all of the site."""
    return getattr(getattr(request, "auth", None), "service", False)
