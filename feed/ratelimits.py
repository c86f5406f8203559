"""Rate limits per account and per address, counted in Redis, or per process while it is down."""

import hashlib
import math
import threading
import time
from typing import NamedTuple

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from django.http import HttpRequest

from engagement import scripts
from feed import clients


class Rule(NamedTuple):
    """Requests allowed in a window. An address may be a whole campus or a mobile network."""

    per_account: int
    per_address: int
    seconds: int


RULES = {
    "like": Rule(1_200, 60_000, 60),
    "view": Rule(1_200, 60_000, 60),
    "write": Rule(120, 3_000, 60),
    "search": Rule(120, 3_000, 60),
    "service": Rule(60_000, 60_000, 60),
    "sign_in": Rule(30, 300, 300),
    "sign_in_name": Rule(600, 600, 300),
    "sign_up": Rule(0, 100, 3_600),
    "password_reset": Rule(5, 100, 3_600),
}


class Allowance(NamedTuple):
    limit: int
    remaining: int  # Below zero once the limit is passed.
    reset_seconds: int


class RateLimited(Exception):
    def __init__(self, wait_seconds: int) -> None:
        super().__init__(f"Too many requests. Try again in {wait_seconds} seconds.")
        self.wait_seconds = wait_seconds


# Stops at the first limit that is passed, so one account cannot spend its neighbours' share.
SPEND = scripts.Script("""
local spent = {}
for i, key in ipairs(KEYS) do
    local used = redis.call('INCR', key)
    if used == 1 then redis.call('EXPIRE', key, ARGV[1]) end
    spent[i] = {used, redis.call('PTTL', key)}
    if used > tonumber(ARGV[i + 1]) then break end
end
return spent
""")


def spend(request: HttpRequest, scope: str, *, account: int | str | None = None) -> None:
    """Count a request against its address, and its account (an id, or a name that was typed).

    Raises `RateLimited`. Either way the response gets `RateLimit` headers for the nearer limit.
    """
    rule, scale = RULES[scope], settings.RATE_LIMIT_SCALE
    limits = {} if account is None else {_key(scope, "account", account): rule.per_account}
    limits[_key(scope, "address", clients.network(request))] = rule.per_address
    limits = {key: math.ceil(limit * scale) for key, limit in limits.items()}
    try:
        spent = SPEND(list(limits), rule.seconds, *limits.values())
    except scripts.RedisUnavailable:
        spent = _spend_locally(limits, rule.seconds)
    remaining, limit, left_ms = min(
        (limit - used, limit, left_ms)
        for limit, (used, left_ms) in zip(limits.values(), spent, strict=False)
    )
    allowance = Allowance(limit, remaining, max(math.ceil(left_ms / 1000), 1))
    earlier = request.META.get("tallyfeed.allowance")
    if earlier is None or remaining < earlier.remaining:
        request.META["tallyfeed.allowance"] = allowance
    if remaining < 0:
        raise RateLimited(allowance.reset_seconds)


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


def _key(scope: str, kind: str, who: int | str) -> str:
    # Hashed, so that Redis holds no address and no typed name.
    name = who if isinstance(who, int) else _hash(who.upper())
    return f"{scripts.prefix('rate')}{scope}:{kind}:{name}"


def _hash(text: str) -> str:
    return hashlib.blake2b(f"{settings.SECRET_KEY} {text}".encode(), digest_size=12).hexdigest()


local_windows = LocMemCache("ratelimits", {"OPTIONS": {"MAX_ENTRIES": 50_000}})
_local_lock = threading.Lock()


def _spend_locally(limits: dict[str, int], seconds: int) -> list[tuple[int, float]]:
    now, spent = time.time(), []
    with _local_lock:
        for key, limit in limits.items():
            used, ends = local_windows.get(key, (0, now + seconds))
            local_windows.set(key, (used + 1, ends), ends - now)
            spent.append((used + 1, (ends - now) * 1000))
            if used >= limit:
                break
    return spent
