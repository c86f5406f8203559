"""Turns what a viewset raised into the API's one shape of error."""

from typing import Any

from django.conf import settings
from django.core import exceptions as django
from django.http import HttpResponse
from rest_framework.exceptions import APIException, Throttled, ValidationError
from rest_framework.serializers import as_serializer_error

from engagement.likes import AccountInactive
from engagement.visibility import PostUnavailable
from feed.http.errors import json_error
from feed.http.ratelimits import RateLimited
from feed.posts import idempotency


def handle(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    """None if the fault is the server's own."""
    match error:
        case django.ValidationError() | ValidationError():
            fields = {name: _flat(detail) for name, detail in as_serializer_error(error).items()}
            general = fields.pop("non_field_errors", [])
            named = (f"{name}: {' '.join(texts)}" for name, texts in fields.items())
            return json_error(400, " ".join([*general, *named]), fields=fields)
        case django.TooManyFieldsSent():
            limit = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
            return json_error(400, f"Send at most {limit:,} query parameters.")
        case django.TooManyFilesSent():
            return json_error(400, "Send one file.")
        case django.RequestDataTooBig():
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            return json_error(413, f"Send a body of at most {limit:,} bytes.")
        case django.PermissionDenied():
            return json_error(403, str(error))
        case AccountInactive():
            return json_error(401, "The account is suspended or deleted.")
        case PostUnavailable():
            return json_error(404, "There is no such post.")
        case idempotency.KeyReused():
            return json_error(422, "This Idempotency-Key was already used for a different post.")
        case Throttled(wait=int(seconds)) | RateLimited(wait_seconds=seconds):  # type: ignore[misc]
            refusal = error if isinstance(error, RateLimited) else RateLimited(seconds)
            response = json_error(429, str(refusal))
            response["Retry-After"] = seconds
            return response
        case APIException():
            return json_error(error.status_code, str(error.detail))
    return None


def _flat(detail: Any) -> list[str]:
    """DRF nests the errors of a list's items. Here each message starts with its path instead."""
    if isinstance(detail, dict):
        return [f"{key}: {text}" for key, inner in detail.items() for text in _flat(inner)]
    return detail


class Gone(APIException):
    status_code = 410


class LengthRequired(APIException):
    status_code = 411
    default_detail = "Send the body with a Content-Length header, not in chunks."
