from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.http import HttpRequest, HttpResponse, UnreadablePostError

from feed.http import errors, ratelimits, routes

DEFAULT_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none';"
        " form-action 'self'; frame-ancestors 'none'"
    ),
    # An answer may hold the reader's own likes, so no shared cache may keep it. `no-store` would
    # also stop browsers from restoring the page on Back.
    "Cache-Control": "private, no-cache",
}


class PolicyMiddleware:
    """What every request is held to, and the headers of every answer whose view chose no others."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.content_type == "multipart/form-data":
            response = self._with_files(request)
        else:
            response = self.get_response(request)
        for name, value in (DEFAULT_HEADERS | ratelimits.headers(request)).items():
            response.headers.setdefault(name, value)
        return response

    def _with_files(self, request: HttpRequest) -> HttpResponse:
        """Django's own limit leaves out a form's files, and would spool any number of them.

        A view that takes larger ones names an `upload_handler`, whose `max_body` is then the limit.
        """
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        view = match.func if (match := routes.resolve(request.path_info)) else None
        if handler := getattr(getattr(view, "cls", view), "upload_handler", None):
            request.upload_handlers, limit = [handler(request)], handler.max_body
        length = request.META.get("CONTENT_LENGTH") or "0"
        if not length.isdecimal() or int(length) > limit:
            return errors.too_large(request, limit)
        response = self.get_response(request)
        # A sender that is refused halfway sees a broken connection, which nginx turns into a 502.
        with suppress(UnreadablePostError):
            while handler and request.read(handler.chunk_size):
                pass
        return response
