"""Reading a request's values. A bad one raises `ValidationError`, keyed by its name."""

import re
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.http import QueryDict
from rest_framework.request import Request

from engagement.storage import pagination, sql
from feed.api import codec
from feed.api.errors import LengthRequired
from feed.counting import events

_NUMBER = re.compile(r"[0-9]{1,19}")


def body(request: Request) -> dict[str, Any]:
    meta = request._request.META
    # Django would take a chunked body for an empty one.
    if "HTTP_TRANSFER_ENCODING" in meta and not meta.get("CONTENT_LENGTH"):
        raise LengthRequired
    data = codec.read(request._request)
    if not isinstance(data, dict):
        raise ValidationError("The body must be a JSON object.")
    return data


def text(values: Mapping[str, Any], name: str) -> str | None:
    """A string that Postgres can hold, or None if it was left out."""
    if name not in values:
        return None
    value = values[name]
    if not isinstance(value, str):
        raise ValidationError({name: "Send a string."})
    if "\0" in value:
        raise ValidationError({name: "Null characters are not allowed."})
    return value


def items(values: Mapping[str, Any], name: str, *, most: int) -> list[Any]:
    value = values.get(name)
    if not isinstance(value, list):
        raise ValidationError({name: "Send a list."})
    if len(value) > most:
        raise ValidationError({name: f"Send at most {most:,}; this has {len(value):,}."})
    return value


def ids(values: Mapping[str, Any], name: str, *, most: int) -> list[int]:
    found = items(values, name, most=most)
    if not all(map(events.is_id, found)):
        raise ValidationError({name: f"Each id is a whole number from 1 to {sql.MAX_ID}."})
    return found


def listed_ids(query: QueryDict, name: str, *, most: int) -> list[int]:
    """The ids in a parameter such as `posts=1,2,3`, which may be repeated."""
    if name not in query:
        raise ValidationError({name: "Give the ids, separated by commas."})
    parts = [part for value in query.getlist(name) if value for part in value.split(",")]
    return ids({name: [_number(part) for part in parts]}, name, most=most)


def position(query: Mapping[str, Any]) -> dict[str, Any]:
    """The `cursor` and `limit` of a list. A limit above the largest page gets the largest."""
    limit = _number(query["limit"]) if "limit" in query else pagination.PAGE_SIZE
    if not limit:
        raise ValidationError(
            {"limit": f"Give a whole number from 1 to {pagination.MAX_PAGE_SIZE}."}
        )
    return {"cursor": text(query, "cursor") or None, "limit": min(limit, pagination.MAX_PAGE_SIZE)}


def _number(digits: str) -> int | None:
    return int(digits.strip()) if _NUMBER.fullmatch(digits.strip()) else None
