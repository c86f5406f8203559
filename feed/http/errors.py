"""Answers for requests that failed: a page, or under /api/ the API's JSON.

A page shows who is signed in if it can, and works without that while the database does not.
"""

from contextlib import suppress
from http import HTTPStatus
from typing import Any

from django import db
from django.conf import settings
from django.core.exceptions import RequestDataTooBig, ValidationError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers

from feed.http import routes
from feed.http.ratelimits import RateLimited

CODES = {
    400: "invalid",
    401: "unauthenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    410: "gone",
    411: "length_required",
    413: "too_large",
    415: "not_json",
    422: "key_reused",
    429: "rate_limited",
    500: "server_error",
    503: "unavailable",
}
HEADINGS = {
    400: "That did not work",
    403: "You cannot do that",
    404: "There is nothing here",
    413: "That is too much to send",
    429: "Slow down a little",
    500: "Something went wrong",
    503: "Back in a moment",
}


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return too_large(request, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
    return _answer(request, 400, "The address, the host name or the form is not one we can read.")


def too_large(request: HttpRequest, limit: int) -> HttpResponse:
    return _answer(request, 413, f"A request can hold at most {limit:,} bytes.")


def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    restart = request.path if "cursor" in request.GET else ""
    return _answer(request, 400, " ".join(error.messages), restart=restart)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _answer(request, 403, str(exception) or "Your account is not allowed to do this.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _answer(
        request,
        403,
        "The form has expired, or cookies are blocked, so nothing was changed."
        " Go back, copy anything you typed, reload the page and try again.",
    )


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _answer(request, 404, "The address may be mistyped, or what was here has been removed.")


def too_many_requests(request: HttpRequest, error: RateLimited) -> HttpResponse:
    return _answer(request, 429, f"{error} Nothing was changed.", retry_after=error.wait_seconds)


def server_error(request: HttpRequest) -> HttpResponse:
    return _answer(request, 500, "The fault is ours, and it has been logged. Please try again.")


def unavailable(request: HttpRequest) -> HttpResponse:
    message = "The site cannot use its database just now. Try again shortly."
    return _answer(request, 503, message, retry_after=5)


def busy(request: HttpRequest) -> HttpResponse:
    message = "Too many people are doing this just now, so nothing was changed. Try again."
    return _answer(request, 503, message, retry_after=1)


def overloaded(request: HttpRequest, *, retry_after: int) -> HttpResponse:
    """It holds nothing of the request's own, so it can be sent to others."""
    message = "The site has more visitors than it can serve just now. Try again in a moment."
    return _answer(request, 503, message, retry_after=retry_after, give_back=False)


def json_error(status: int, message: str, *, fields: Any = None) -> HttpResponse:
    """The one shape of the API's errors, for a status in CODES."""
    message = message or f"{HTTPStatus(status).phrase}."
    error = {"code": CODES[status], "message": message, "fields": fields or {}}
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JsonResponse({"error": error}, status=status, headers=headers)


def _answer(
    request: HttpRequest,
    status: int,
    message: str,
    *,
    restart: str = "",
    retry_after: int = 0,
    give_back: bool = True,
) -> HttpResponse:
    if request.path.startswith("/api/"):
        response = json_error(status, message)
    elif give_back and (page := _with_typed_text(request, status, message)):
        response = page
    else:
        context = {
            "status": status,
            "heading": HEADINGS[status],
            "message": message,
            "restart": restart,
        }
        response = _page(request, status, context)
    if retry_after:
        response["Retry-After"] = retry_after
        if request.path.startswith("/api/v1/sources/"):
            # Other sites' pages must learn when to return, and their origins are not at hand.
            response["Access-Control-Allow-Origin"] = "*"
            response["Access-Control-Expose-Headers"] = "Retry-After"
    return response


def _page(request: HttpRequest, status: int, context: dict[str, Any]) -> HttpResponse:
    # A request that was refused before its session was opened has no user, and stays cheap.
    if status != 503 and hasattr(request, "user"):
        # Reading the account may be the very thing that failed.
        with suppress(Exception if status == 500 else db.Error):
            response = render(request, "error.html", context.copy(), status=status)
            if request.user.is_authenticated:
                add_never_cache_headers(response)
            return response
    return render(None, "error.html", context, status=status)


def _with_typed_text(request: HttpRequest, status: int, message: str) -> HttpResponse | None:
    """A form's view may have a page that gives back what was sent to it."""
    match = status in (429, 500, 503) and routes.resolve(request.path_info)
    give_back = getattr(match and match.func, "give_back", None)
    return give_back(request, status, message) if give_back else None
