"""Past capacity, refuses the requests that matter least, so that likes and views stay quick.

The web server does not say how long a request has waited for a thread, so the proxy in front writes
the time into `X-Request-Start`. A short queue is normal, and so is a long one for a moment. Only a
queue that stands is overload, as in CoDel. Threads share the figures with no lock: a request that
is lost here changes nothing that matters.
"""

import functools
import math
import pickle
import re
import threading
from collections import Counter
from collections.abc import Callable
from time import monotonic, time

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse

from feed.http import clients, crowds, errors, pace, routes
from feed.http.middleware import DEFAULT_HEADERS

# Seconds since 1970 and their thousandths. The point is optional, and further digits are ignored.
STAMP = re.compile(r"t=([0-9]{10})\.?([0-9]{3})")
# Overload starts once every request has waited this long, for this many seconds.
STANDING_DELAY, STANDING_SECONDS = 0.05, 0.5
# This soon after an overload, a queue need only stand for this long.
RECENT_SECONDS, RELAPSE_SECONDS = 5, 0.1
# Overload ends after a second in which less than this share of the requests was refused. A site
# that is only busy also has some that wait for longer than the limits below.
REFUSED_SHARE = 0.3
# During it, a request of each kind is refused if it has waited longer than this.
POLL_DELAY, PAGE_DELAY, LAST_DELAY = 0.005, 0.01, 0.5
# What guests need to finish a visit that has begun, or to sign in and like.
LAST = {"image", "logo", "accent", "embed", "login", "signup"}
VIEWS = {"api:views", "api:item_views"}
RETRY_SECONDS = 5
# An address that sends a process this many requests a second may be the overload itself.
HEAVY = 10
# The shortest delay of this long is taken to be the difference between the two clocks.
SKEW_SECONDS = 10
# A thread that rested this long found no queue, whatever a clock that was just set may say.
IDLE_SECONDS = 0.02

Refusals = dict[tuple[str, int], bytes]  # Pickled, by view and pause.


class Queue:
    """The requests that one proxy has passed to this process."""

    def __init__(self) -> None:
        self.skew = self.shortest = math.inf
        self.skew_at = self.counted_at = self.overloaded_at = -math.inf
        self.late_since = math.inf
        self.overloaded = False
        self.senders: Counter[str] = Counter()  # Since `counted_at`, as are the refusals.
        self.refused = 0
        self.flooders: set[str] = set()

    def delay(self, sent: float, now: float, *, was_idle: bool) -> float:
        """Note a request that the proxy sent at this time of day. Returns how long it waited."""
        apparent = max(time() - sent, 0)
        if now - self.skew_at >= SKEW_SECONDS:
            self.skew, self.shortest, self.skew_at = self.shortest, apparent, now
        self.shortest = min(self.shortest, apparent)
        delay = 0 if was_idle else apparent - min(self.skew, self.shortest)
        if now - self.counted_at >= 1:
            self._review(now)
        self.late_since = min(self.late_since, now) if delay > STANDING_DELAY else math.inf
        is_relapse = now - self.overloaded_at < RECENT_SECONDS
        if now - self.late_since >= (RELAPSE_SECONDS if is_relapse else STANDING_SECONDS):
            self.overloaded = True
        if self.overloaded:
            self.overloaded_at = now
        return delay

    def _review(self, now: float) -> None:
        senders, self.senders, total = self.senders.copy(), Counter(), self.senders.total()
        # After a whole second with no request, the queue has gone.
        is_recent = now - self.counted_at < 2
        self.overloaded = is_recent and self.refused > total * REFUSED_SHARE
        self.late_since = self.late_since if is_recent else math.inf
        self.counted_at, self.refused = now, 0
        # If a few addresses are the overload, they must not get other guests refused.
        heavy = {network: count for network, count in senders.items() if count >= HEAVY}
        self.flooders = set(heavy) if sum(heavy.values()) > total / 2 else set()

    def refuses(self, request: HttpRequest, delay: float) -> bool:
        if not self.overloaded and self.late_since == math.inf:
            return False
        network = clients.network(request)
        self.senders[network] += 1
        patience = _patience(request, is_flooder=network in self.flooders)
        if self.flooders and network not in self.flooders:
            patience = max(patience, LAST_DELAY)
        is_refused = self.overloaded and delay > patience
        self.refused += is_refused
        return is_refused


def _patience(request: HttpRequest, *, is_flooder: bool) -> float:
    """How long it may have waited. Members' pages, likes and other writes are never refused."""
    if not (match := routes.resolve(request.path_info)):
        return math.inf
    is_read = request.method in ("GET", "HEAD")
    # A backend that reads counts is making a page of its own.
    is_backend = request.META.get("HTTP_AUTHORIZATION", "").startswith("Bearer ")
    if match.view_name in pace.POLLS and is_read and not is_backend:
        return POLL_DELAY
    # Nothing has checked a cookie or a token yet, and a flooder can make one up.
    if is_flooder and is_read:
        return PAGE_DELAY
    if not crowds.is_guest(request):
        return math.inf
    if is_read:
        return LAST_DELAY if match.view_name in LAST else PAGE_DELAY
    return LAST_DELAY if match.view_name in VIEWS else math.inf


class SheddingMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        if not settings.TRUSTED_PROXIES:
            raise MiddlewareNotUsed
        self.get_response = get_response
        self.queue_of = functools.lru_cache(maxsize=64)(lambda proxy: Queue())
        # They expire because a page shows the site's name.
        self.refusals_in = functools.lru_cache(maxsize=1)(lambda minute: Refusals())
        self.thread = threading.local()

    def __call__(self, request: HttpRequest) -> HttpResponse:
        refused = False
        if stamp := STAMP.match(request.META.get("HTTP_X_REQUEST_START", "")):
            now, queue = monotonic(), self.queue_of(request.META.get("REMOTE_ADDR"))
            was_idle = now - getattr(self.thread, "free_at", now) > IDLE_SECONDS
            sent = int(stamp[1] + stamp[2]) / 1000
            refused = queue.refuses(request, queue.delay(sent, now, was_idle=was_idle))
        response = self._refusal(request) if refused else self.get_response(request)
        self.thread.free_at = monotonic()
        return response

    def _refusal(self, request: HttpRequest) -> HttpResponse:
        """Made once a minute for each view, since it must cost far less than an answer."""
        request.resolver_match = match = routes.resolve(request.path_info)
        view = match.view_name if match else ""
        seconds = max(RETRY_SECONDS, pace.under_load(request) if view in pace.POLLS else 0)
        refusals = self.refusals_in(monotonic() // 60)
        if (view, seconds) not in refusals:
            response = errors.overloaded(request, retry_after=seconds)
            for name, value in DEFAULT_HEADERS.items():
                response[name] = value
            response["X-Content-Type-Options"] = "nosniff"
            # /metrics counts refusals. Django would also make a log record of each.
            response._has_been_logged = True  # type: ignore[attr-defined]
            refusals[view, seconds] = pickle.dumps(response)
        return pickle.loads(refusals[view, seconds])
