"""Keyset paging. A cursor names the last row shown, so inserts and deletes shift no page."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from django.core.exceptions import ValidationError

from engagement.storage.sql import MAX_ID

PAGE_SIZE = 20
MAX_PAGE_SIZE = 100

_NUMBER = re.compile(r"-?[0-9]{1,19}")


class Page(NamedTuple):
    ids: list[int]
    next_cursor: str | None


def page(rows: Sequence[Sequence[int]], limit: int) -> Page:
    """A page from up to `limit + 1` rows, each an id followed by the numbers that it sorts by."""
    return Page([row[0] for row in rows[:limit]], next_cursor([row[1:] for row in rows], limit))


def next_cursor(keys: Sequence[Sequence[int]], limit: int) -> str | None:
    return "_".join(map(str, keys[limit - 1])) if len(keys) > limit else None


def position(cursor: str, *limits: int) -> list[int]:
    """The numbers in a cursor, each within its limit either side of zero."""
    parts = cursor.split("_")
    if len(parts) != len(limits) or not all(
        _NUMBER.fullmatch(part) and abs(int(part)) <= limit
        for part, limit in zip(parts, limits, strict=True)
    ):
        raise ValidationError({"cursor": "This is not a cursor that the list gave out."})
    return [int(part) for part in parts]


def before_id(cursor: str | None) -> int:
    """The id below which the next page starts, in a list sorted by descending id."""
    return position(cursor, MAX_ID)[0] if cursor else MAX_ID
