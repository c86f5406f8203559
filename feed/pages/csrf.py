"""Django's CSRF check, for views that do more with a stale token than refuse it.

Signing in or out replaces the token, so every page that is open in another tab has a stale one.
"""

import secrets
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CSRF_ALLOWED_CHARS, CsrfViewMiddleware, get_token


class _Check(CsrfViewMiddleware):
    def _reject(self, request: HttpRequest, reason: str) -> str:
        return reason


_check: Any = _Check(lambda request: HttpResponse())


def token(request: HttpRequest) -> str:
    """As Django's `get_token`, which asks the kernel for each of its mask's 32 characters.

    Each of those calls gives up the GIL, and every member's page needs a token.
    """
    if not (secret := request.META.get("CSRF_COOKIE")):
        return get_token(request)
    mask, place = secrets.token_hex(len(secret) // 2), CSRF_ALLOWED_CHARS.index
    sums = [place(one) + place(other) for one, other in zip(secret, mask, strict=True)]
    return mask + "".join([CSRF_ALLOWED_CHARS[n % len(CSRF_ALLOWED_CHARS)] for n in sums])


def has_token(request: HttpRequest) -> bool:
    return _check.process_view(request, None, (), {}) is None


def is_cross_site(request: HttpRequest) -> bool:
    """Browsers name the origin of every POST, and a page cannot make them name another."""
    return "Origin" in request.headers and not _check._origin_verified(request)


def is_trusted(request: HttpRequest) -> bool:
    """It has the token, or was sent from one of this site's pages by a browser with its cookie."""
    if has_token(request):
        return True
    known = "Origin" in request.headers and settings.CSRF_COOKIE_NAME in request.COOKIES
    request.csrf_processing_done = known and not is_cross_site(request)  # type: ignore[attr-defined]
    return request.csrf_processing_done  # type: ignore[attr-defined]
