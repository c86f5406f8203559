from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from feed import ratelimits

DEFAULT_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none';"
        " form-action 'self'; frame-ancestors 'none'"
    ),
    # Answers hold the reader's own likes, so no shared cache may keep one. `no-store` would also
    # stop browsers from restoring the page on Back.
    "Cache-Control": "private, no-cache",
}


class ResponsePolicyMiddleware:
    """Headers that every answer has, unless its view chose others."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        for name, value in (DEFAULT_HEADERS | ratelimits.headers(request)).items():
            response.headers.setdefault(name, value)
        return response
