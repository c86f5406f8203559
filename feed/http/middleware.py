from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse

from feed.http import errors, ratelimits

DEFAULT_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none';"
        " form-action 'self'; frame-ancestors 'none'"
    ),
    # Answers hold the reader's own likes, so no shared cache may keep one. `no-store` would also
    # stop browsers from restoring the page on Back.
    "Cache-Control": "private, no-cache",
}


class PolicyMiddleware:
    """What every request is held to, and the headers of every answer whose view chose no others."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if _is_oversized_upload(request):
            response = errors.bad_request(request, RequestDataTooBig())
        else:
            response = self.get_response(request)
        for name, value in (DEFAULT_HEADERS | ratelimits.headers(request)).items():
            response.headers.setdefault(name, value)
        return response


def _is_oversized_upload(request: HttpRequest) -> bool:
    """Django's own limit leaves out a form's files, and would spool any number of them to disk."""
    if request.content_type != "multipart/form-data":
        return False
    length = request.META.get("CONTENT_LENGTH") or "0"
    return not length.isdecimal() or int(length) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE
