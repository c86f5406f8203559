"""Rate limits per account and per address, counted in Redis, or per process while it is down."""

import functools
import hashlib
import math
import threading
import time
from typing import Any, NamedTuple

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from django.http import HttpRequest

from engagement.storage import redis
from engagement.storage.microbatch import MicroBatcher
from feed.http import clients


class Rule(NamedTuple):
    """Requests allowed in a window. An address may be a whole campus or a mobile network."""

    per_account: int
    per_address: int
    seconds: int
    exact_for_guests: bool = True  # If not, the API counts their requests as `budgets` does.


RULES = {
    "like": Rule(1_200, 60_000, 60),
    # A trip to Redis for each guest's view would make a crowd an eighth slower.
    "view": Rule(1_200, 60_000, 60, exact_for_guests=False),
    "guest_views": Rule(0, 250_000, 86_400),
    "member_views": Rule(50_000, 1_000_000, 86_400),
    # In these three, a source or an item at one address takes the account's place.
    "guests": Rule(20, 200, 86_400),
    "guest_likes": Rule(20, 5_000, 86_400),
    "browser_items": Rule(200, 1_000, 86_400),
    "write": Rule(120, 3_000, 60),
    "search": Rule(120, 3_000, 60),
    "service": Rule(60_000, 60_000, 60),
    "sign_in": Rule(30, 300, 300),
    "sign_in_name": Rule(600, 600, 300),
    "sign_up": Rule(0, 100, 3_600),
    "password_reset": Rule(5, 100, 3_600),
    "download": Rule(10, 100, 3_600),
}


class Allowance(NamedTuple):
    limit: int
    remaining: int  # Below zero once the limit is passed.
    reset_seconds: int


class RateLimited(Exception):
    def __init__(self, wait_seconds: int) -> None:
        super().__init__(f"Too many requests. Try again in {wait_seconds} seconds.")
        self.wait_seconds = wait_seconds


# Each request's arguments are its window's seconds, its amount, how many keys it has, and their
# limits. Its answer is the nearest limit, what remains of it and for how many milliseconds. It
# stops at the first that is passed, so one account cannot spend its neighbours' share.
SPEND = redis.Script("""
local answers, at, keys_before = {}, 1, 0
while ARGV[at] do
    local seconds, amount, keys = ARGV[at], tonumber(ARGV[at + 1]), tonumber(ARGV[at + 2])
    local nearest, limit, remaining
    for i = 1, keys do
        local key, most = KEYS[keys_before + i], tonumber(ARGV[at + 2 + i])
        local used = redis.call('INCRBY', key, amount)
        if used == amount then redis.call('EXPIRE', key, seconds) end
        if not nearest or most - used < remaining then
            nearest, limit, remaining = key, most, most - used
        end
        if remaining < 0 then break end
    end
    answers[#answers + 1] = {limit, remaining, redis.call('PTTL', nearest)}
    at, keys_before = at + 3 + keys, keys_before + keys
end
return answers
""")


@MicroBatcher
def _spend_in_redis(requests: list[tuple[list[str], int, int, list[int]]]) -> list[Any]:
    all_keys, arguments = [], []
    for keys, seconds, amount, limits in requests:
        all_keys += keys
        arguments += [seconds, amount, len(keys), *limits]
    return SPEND(all_keys, *arguments)


def spend(request: HttpRequest, scope: str, *, account: int | str | None = None) -> None:
    """Count a request against its address, and its account (an id, or a name that was typed).

    Raises `RateLimited`.
    """
    enforce(request, count(request, scope, account=account))


def enforce(request: HttpRequest, allowance: Allowance) -> None:
    """Raise `RateLimited` past the limit. The response's headers give the request's nearest one."""
    earlier = request.META.get("tallyfeed.allowance")
    if earlier is None or allowance.remaining < earlier.remaining:
        request.META["tallyfeed.allowance"] = allowance
    if allowance.remaining < 0:
        raise RateLimited(allowance.reset_seconds)


def count(
    request: HttpRequest, scope: str, *, account: int | str | None, amount: int = 1
) -> Allowance:
    """Add to the address's and the account's windows. Returns the nearer of their limits."""
    keys = [_key(scope, "address", clients.network(request))]
    if account is not None:
        keys.insert(0, _key(scope, "account", account))
    spending = keys, RULES[scope].seconds, amount, limits(scope, has_account=account is not None)
    try:
        limit, remaining, left_ms = _spend_in_redis(spending)
    except redis.RedisUnavailable:
        limit, remaining, left_ms = _spend_locally(*spending)
    return Allowance(limit, remaining, max(math.ceil(left_ms / 1000), 1))


def limits(scope: str, *, has_account: bool) -> list[int]:
    """The account's, if there is one, and the address's, as the operator has scaled them."""
    rule = RULES[scope]
    stated = [rule.per_account, rule.per_address] if has_account else [rule.per_address]
    return [math.ceil(limit * settings.RATE_LIMIT_SCALE) for limit in stated]


def headers(request: HttpRequest) -> dict[str, str]:
    allowance = request.META.get("tallyfeed.allowance")
    if allowance is None:
        return {}
    limit, remaining, reset = allowance
    return {
        "RateLimit-Limit": str(limit),
        "RateLimit-Remaining": str(max(remaining, 0)),
        "RateLimit-Reset": str(reset),
    } | ({"Retry-After": str(reset)} if remaining < 0 else {})


@functools.lru_cache(maxsize=8192)
def _key(scope: str, kind: str, who: int | str) -> str:
    if isinstance(who, str):
        # Hashed, so that Redis holds no address and no typed name.
        secret = f"{settings.SECRET_KEY} {who.upper()}"
        who = hashlib.blake2b(secret.encode(), digest_size=12).hexdigest()
    return f"{redis.prefix('rate')}{scope}:{kind}:{who}"


local_windows = LocMemCache("ratelimits", {"OPTIONS": {"MAX_ENTRIES": 50_000}})
_local_lock = threading.Lock()


def _spend_locally(
    keys: list[str], seconds: int, amount: int, limits: list[int]
) -> tuple[int, int, float]:
    now, spent = time.time(), []
    with _local_lock:
        for key, limit in zip(keys, limits, strict=True):
            used, ends = local_windows.get(key, (0, now + seconds))
            local_windows.set(key, (used + amount, ends), ends - now)
            spent.append((limit, limit - used - amount, (ends - now) * 1000))
            if used + amount > limit:
                break
    return min(spent, key=lambda window: window[1])
