"""Answers that are the same for every guest, made once while a crowd asks for them.

Until a crowd forms, each request reaches its view. During one, the finished answer is reused for
half a second in the process, and a shared cache in front may keep it too. Either way it is dropped
within two seconds of the start of its read, so a hidden post lasts no longer than that.
"""

import math
import pickle
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from time import monotonic, time
from urllib.parse import unquote_plus

from django.conf import settings
from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_vary_headers

from feed.http import pace, routes, shortcuts

# The views, each with the parameters that it reads. Beside those, a guest's answer may depend only
# on the address and the `Origin` header.
SHARED = {"post": {"cursor", "sort"}, "api:counts": {"posts"}, "api:item_counts": {"item"}}
# This many requests for the same thing within a second, in one process, are a crowd.
CROWD = 20
# A shared cache hides the crowd from the process, so it is taken to stay this long.
STAYS_SECONDS = 10
REUSE_SECONDS = 0.5


@dataclass(slots=True)
class Demand:
    asked: int = 0  # Since the last sweep.
    crowded_until: float = -math.inf
    # When its read began, and the response, pickled so that each guest gets a copy.
    answer: tuple[float, bytes] = (-math.inf, b"")


class Demands:
    """What guests have asked for. Threads share it with no lock: a race only repeats some work."""

    def __init__(self) -> None:
        self.by_key: dict[Hashable, Demand] = {}
        self.swept_at = -math.inf

    def add(self, key: Hashable, now: float) -> Demand:
        if now - self.swept_at >= 1:
            self.swept_at = now
            self.by_key = {
                key: Demand(0, old.crowded_until, old.answer)
                for key, old in self.by_key.copy().items()
                if old.crowded_until > now
            }
        demand = self.by_key.get(key) or self.by_key.setdefault(key, Demand())
        demand.asked += 1
        if demand.asked >= CROWD:
            demand.crowded_until = now + STAYS_SECONDS
        return demand


_demands = Demands()


def is_guest(request: HttpRequest) -> bool:
    """Whether it carries nothing that could make an answer its own."""
    if "HTTP_AUTHORIZATION" in request.META:
        return False
    personal = (settings.SESSION_COOKIE_NAME, CookieStorage.cookie_name)
    return "HTTP_COOKIE" not in request.META or request.COOKIES.keys().isdisjoint(personal)


class CrowdMiddleware:
    """Like Django's cache middleware, it answers without the view or the middleware below it."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        shortcuts.check_place(f"{__name__}.CrowdMiddleware", may_skip=shortcuts.STOCK)
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        match = request.method == "GET" and routes.resolve(request.path_info)
        if not (match and match.view_name in SHARED and is_guest(request)):
            return self.get_response(request)
        now = monotonic()
        _drop_other_parameters(request, SHARED[match.view_name])
        demand = _demands.add(_key(request), now)
        if demand.crowded_until <= now:
            return self.get_response(request)
        read_at, pickled = demand.answer
        if now - read_at < REUSE_SECONDS:
            request.resolver_match = match
            if match.view_name in pace.POLLS:
                pace.under_load(request)
            return pickle.loads(pickled)
        request.META[pace.IN_CROWD] = True
        response = self.get_response(request)
        if response.status_code == 200 and not response.cookies and (age := monotonic() - now) < 1:
            _mark_public(response, read_at=time() - age)
            demand.answer = now, pickle.dumps(response)
        return response


def _drop_other_parameters(request: HttpRequest, parameters: set[str]) -> None:
    """A link that goes viral carries tracking parameters, which can differ for each reader."""
    if query := request.META.get("QUERY_STRING"):
        kept = (pair for pair in query.split("&") if unquote_plus(pair.split("=")[0]) in parameters)
        request.META["QUERY_STRING"] = "&".join(kept)


def _key(request: HttpRequest) -> Hashable:
    headers = map(request.META.get, ("QUERY_STRING", "HTTP_HOST", "HTTP_ORIGIN"))
    return request.scheme, request.path, *headers


def _mark_public(response: HttpResponse, *, read_at: float) -> None:
    response["Cache-Control"] = "public, max-age=0, s-maxage=1"
    # nginx rounds that up to as much as two seconds, but keeps to the end of the second named here.
    response["X-Accel-Expires"] = f"@{int(read_at + 1)}"
    patch_vary_headers(response, ["Cookie", "Authorization"])
