"""Serializer fields that take a value as it was sent. DRF's own read `"1"` as 1, and 1 as text."""

import re
from typing import Any

from django.core.validators import MaxLengthValidator
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from engagement.storage.pagination import MAX_PAGE_SIZE
from engagement.storage.sql import MAX_ID
from feed.counting.events import is_id

_NUMBER = re.compile(r"[0-9]{1,19}")


class _KeepsEmpty(serializers.Field):
    def get_value(self, dictionary: Any) -> Any:
        # DRF would read `?sort=` as no `sort` at all.
        return dictionary.get(self.field_name, serializers.empty)


class Choice(_KeepsEmpty, serializers.ChoiceField):
    def __init__(self, choices: Any, **options: Any) -> None:
        errors = {"invalid_choice": f"Choose one of {', '.join(choices)}."}
        super().__init__(choices, error_messages=errors, **options)


class _AtMost(MaxLengthValidator):
    def __call__(self, text: str) -> None:
        if (size := len(text.strip())) > (limit := self.limit_value):
            raise ValidationError(f"Use at most {limit:,} characters; this has {size:,}.")


class Text(_KeepsEmpty, serializers.CharField):
    """`limit` is its length once it is trimmed and its line breaks are plain."""

    default_error_messages = dict.fromkeys(["invalid", "null"], "Send a string.")

    def __init__(self, *, limit: int | None = None, **options: Any) -> None:
        super().__init__(**options)
        if limit:
            self.validators.append(_AtMost(limit))

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return super().to_internal_value(data.replace("\r\n", "\n"))


class PageSize(_KeepsEmpty, serializers.IntegerField):
    def to_internal_value(self, data: Any) -> int:
        if not (size := _number(data)):
            raise ValidationError(f"Give a whole number from 1 to {MAX_PAGE_SIZE}.")
        return min(size, MAX_PAGE_SIZE)


class Id(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=MAX_ID, **options)

    def to_internal_value(self, data: Any) -> int:
        if not is_id(data):
            raise ValidationError(f"An id is a whole number from 1 to {MAX_ID}.")
        return data


class Batch(serializers.ListField):
    """A list whose items are judged one by one later. `child` describes them in the schema."""

    default_error_messages = dict.fromkeys(["required", "null"], "Send a list.")

    def to_internal_value(self, data: Any) -> list[Any]:
        if not isinstance(data, list):
            self.fail("required")
        if self.max_length and len(data) > self.max_length:
            raise ValidationError(f"Send at most {self.max_length:,}; this has {len(data):,}.")
        return data


class Items(Batch):
    """A list whose length is checked before any of its items."""

    def to_internal_value(self, data: Any) -> list[Any]:
        return self.run_child_validation(super().to_internal_value(data))


class Ids(Batch):
    child = Id()

    def to_internal_value(self, data: Any) -> list[int]:
        if not all(map(is_id, super().to_internal_value(data))):
            raise ValidationError(f"Each id is a whole number from 1 to {MAX_ID}.")
        return data


class CommaSeparatedIds(Ids):
    """A parameter such as `posts=1,2,3`, which may be repeated."""

    default_error_messages = {"required": "Give the ids, separated by commas."}

    def get_value(self, dictionary: Any) -> Any:
        if self.field_name not in dictionary:
            return serializers.empty
        values = filter(None, dictionary.getlist(self.field_name))
        return [_number(part) for value in values for part in value.split(",")]


def _number(digits: str) -> int | None:
    return int(digits.strip()) if _NUMBER.fullmatch(digits.strip()) else None
