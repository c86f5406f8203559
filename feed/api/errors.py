"""The one shape of every error: `{"error": {"code", "message", "fields"}}`."""

from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core import exceptions as django
from django.http import HttpResponse
from rest_framework.exceptions import APIException

from engagement.likes import AccountInactive
from engagement.visibility import PostUnavailable
from feed.api import codec
from feed.http.ratelimits import RateLimited
from feed.posts import idempotency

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


def response(
    status: int,
    message: str = "",
    *,
    fields: dict[str, list[str]] | None = None,
    headers: dict[str, str] | None = None,
) -> HttpResponse:
    """An error with one of the statuses in `CODES`."""
    message = message or f"{HTTPStatus(status).phrase}."
    error = {"code": CODES[status], "message": message, "fields": fields or {}}
    answer = codec.response({"error": error}, status)
    for name, value in (headers or {}).items():
        answer[name] = value
    if status == 401:
        answer["WWW-Authenticate"] = "Bearer"
    return answer


def handle(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    """The answer to what a view raised, or None if that is the server's own fault."""
    match error:
        case django.ValidationError() if hasattr(error, "error_dict"):
            fields = error.message_dict
            summary = " ".join(f"{name}: {' '.join(texts)}" for name, texts in fields.items())
            return response(400, summary, fields=fields)
        case django.ValidationError():
            return response(400, " ".join(error.messages))
        case django.TooManyFieldsSent():
            limit = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
            return response(400, f"Send at most {limit:,} query parameters.")
        case django.RequestDataTooBig():
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            return response(413, f"Send a body of at most {limit:,} bytes.")
        case django.PermissionDenied():
            return response(403, str(error))
        case AccountInactive():
            return response(401, "The account is suspended or deleted.")
        case PostUnavailable():
            return response(404, "There is no such post.")
        case idempotency.KeyReused():
            return response(422, "This Idempotency-Key was already used for a different post.")
        case RateLimited():
            return response(429, str(error), headers={"Retry-After": str(error.wait_seconds)})
        case APIException():
            return response(error.status_code, str(error.detail))
    return None


class Gone(APIException):
    status_code = 410


class LengthRequired(APIException):
    status_code = 411
    default_detail = "Send the body with a Content-Length header, not in chunks."
