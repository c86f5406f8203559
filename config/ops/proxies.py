"""Notices a proxy that TALLYFEED_TRUSTED_PROXIES leaves out. It would merge all guests into one."""

import ipaddress
import logging
import time
from contextlib import suppress
from typing import Any

from django.conf import settings

from engagement.storage.redis import RedisUnavailable, Script, prefix

logger = logging.getLogger(__name__)

REPORT_SECONDS = 60
REMEMBER_SECONDS = 3600
REMEMBER = Script("return redis.call('SET', KEYS[1], 1, 'EX', ARGV[1])")
RECALL = Script("return redis.call('EXISTS', KEYS[1])")

_next_report = 0.0


def notice(meta: dict[str, Any]) -> None:
    """Look at one request's headers."""
    global _next_report
    forwarded = meta.get("HTTP_X_FORWARDED_FOR")
    if forwarded is None:
        if settings.TRUSTED_PROXIES or not ("HTTP_X_REAL_IP" in meta or "HTTP_FORWARDED" in meta):
            return
        forwarded = ""
    hops = [*forwarded.split(","), meta.get("REMOTE_ADDR", "")]
    if len(hops) <= settings.TRUSTED_PROXIES + 1 or time.monotonic() < _next_report:
        return
    # Anyone can send the header, so it is believed only from inside the network.
    if is_internal(hops[-1 - settings.TRUSTED_PROXIES].strip()):
        _next_report = time.monotonic() + REPORT_SECONDS
        logger.warning(advice())
        with suppress(RedisUnavailable):
            REMEMBER([key()], REMEMBER_SECONDS)


def hides_address(meta: dict[str, Any]) -> bool:
    """Granian blanks a header that is not ASCII, and with it the address that a proxy appended."""
    return meta.get("HTTP_X_FORWARDED_FOR") == "" and settings.TRUSTED_PROXIES > 0


def is_internal(address: str) -> bool:
    try:
        return not ipaddress.ip_address(address).is_global
    except ValueError:
        return False


def undeclared() -> bool:
    """Whether any web process has met an undeclared proxy in the last hour."""
    if settings.SECURE_SSL_REDIRECT and not settings.TRUSTED_PROXIES:
        return True  # Only a proxy can be serving HTTPS.
    try:
        return bool(RECALL([key()]))
    except RedisUnavailable:
        return time.monotonic() < _next_report


def key() -> str:
    # Changing the setting starts afresh.
    return prefix("undeclared-proxy") + str(settings.TRUSTED_PROXIES)


def advice() -> str:
    return (
        f"Requests pass through more proxies than the {settings.TRUSTED_PROXIES} declared, so "
        "signed-out readers share one address for views and rate limits. "
        "Set TALLYFEED_TRUSTED_PROXIES to the number of proxies in front of the site."
    )
