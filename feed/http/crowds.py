"""Work that is the same for every guest, done once while a crowd asks for it.

Until a crowd forms, each request reads the database. During one, an answer is reused for half a
second in the process, and a shared cache in front may keep it too. Either way it is dropped
within two seconds of the start of its read, so a hidden post lasts no longer than that.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from time import monotonic, time
from typing import Any, TypeVar

from django.conf import settings
from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_vary_headers

T = TypeVar("T")

# This many requests for the same thing within a second, in one process, are a crowd.
CROWD = 20
# A shared cache hides the crowd from the process, so it is taken to stay this long.
STAYS_SECONDS = 10
REUSE_SECONDS = 0.5
READ_AT = "tallyfeed.shared_since"


@dataclass(slots=True)
class Demand:
    asked: int = 0  # Since the last sweep.
    crowded_until: float = -math.inf
    answer: tuple[float, Any] = (-math.inf, None)  # With the time at which its read began.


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
    personal = (settings.SESSION_COOKIE_NAME, CookieStorage.cookie_name)
    return "HTTP_AUTHORIZATION" not in request.META and request.COOKIES.keys().isdisjoint(personal)


def shared(request: HttpRequest, key: Hashable, read: Callable[[], T]) -> T:
    """What `read` gives, or what it just gave another guest who asked with the same key.

    The key must hold all that a guest's answer depends on, and nobody may change the result.
    """
    if not is_guest(request):
        return read()
    now = monotonic()
    demand = _demands.add(key, now)
    if demand.crowded_until <= now:
        return read()
    read_at, value = demand.answer
    if now - read_at >= REUSE_SECONDS:
        demand.answer = read_at, value = now, read()
    request.META[READ_AT] = read_at
    return value


def mark_public(request: HttpRequest, response: HttpResponse) -> None:
    """Let a shared cache keep an answer that came from `shared`, once its cookies are known."""
    if READ_AT not in request.META or response.status_code != 200 or response.cookies:
        return
    age = monotonic() - request.META[READ_AT]
    if age >= 1:
        return
    response["Cache-Control"] = "public, max-age=0, s-maxage=1"
    # nginx rounds that up to as much as two seconds, but keeps to the end of the second named here.
    response["X-Accel-Expires"] = f"@{int(time() - age + 1)}"
    patch_vary_headers(response, ["Cookie", "Authorization"])
