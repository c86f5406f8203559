"""What a request says about the device that sent it."""

import functools
import ipaddress
import re

from django.conf import settings
from django.http import HttpRequest
from is_bot import Bots

# The crawler patterns take 17 ms on a long agent, and real ones name themselves well before this.
MAX_AGENT = 400

_WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([^:]*):\d+")


def network(request: HttpRequest) -> str:
    """The client's IPv4 address or IPv6 /64, as the nearest untrusted hop gave it.

    Only the entries that the declared proxies appended to X-Forwarded-For are believed.
    """
    if proxies := settings.TRUSTED_PROXIES:
        hops = request.META.get("HTTP_X_FORWARDED_FOR", "").rsplit(",", proxies)
        if len(hops) >= proxies and (found := _network(hops[-proxies].strip()[:64])):
            return found
    return _network(request.META.get("REMOTE_ADDR", "")) or "unknown"


def agent(request: HttpRequest) -> str:
    return request.META.get("HTTP_USER_AGENT", "")[:MAX_AGENT].strip()


@functools.lru_cache(maxsize=4096)
def is_crawler(user_agent: str) -> bool:
    return not user_agent or _bots().is_bot(user_agent)


@functools.cache
def _bots() -> Bots:
    return Bots()


@functools.lru_cache(maxsize=4096)
def _network(text: str) -> str | None:
    if match := _WITH_PORT.fullmatch(text):
        text = match[1] or match[2] or ""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)
