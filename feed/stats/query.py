"""What can be asked for. The pages and the API read their query strings with the same rules."""

from datetime import date
from typing import Any

from rest_framework import serializers

from feed.stats import ranges
from feed.stats.models import SORTS

# How many days each has, up to today.
PRESETS = {"2d": 2, "7d": 7, "30d": 30, "365d": 365, "all": None}
TABLES = ("series", "posts", "authors", "tags")


def _choice(choices: Any, help_text: str, **options: Any) -> serializers.ChoiceField:
    errors = {"invalid_choice": f"Choose one of {', '.join(choices)}."}
    return serializers.ChoiceField(
        list(choices), error_messages=errors, help_text=help_text, required=False, **options
    )


class Day(serializers.DateField):
    default_error_messages = {
        "invalid": "Give a date such as 2026-01-31.",
        "remote": f"Give a year from {ranges.EARLIEST.year} to {ranges.LATEST.year}.",
    }

    def to_internal_value(self, value: Any) -> date:
        day = super().to_internal_value(value)
        if not ranges.EARLIEST <= day <= ranges.LATEST:
            self.fail("remote")
        return day


class StatsQuery(serializers.Serializer):
    to = Day(required=False, help_text="The last UTC day. By default, today.")
    by = _choice(ranges.UNITS, "The length of each period. By default, one that suits the range.")
    range = _choice(PRESETS, "Instead of `from` and `to`: the last days, or all time.")
    sort = _choice(SORTS, "The order of the tables.", default="likes")
    cursor = serializers.CharField(
        required=False, help_text="Where an author's table starts. `next` has it filled in."
    )
    format = _choice(("json", "csv"), "A CSV file holds one `table`.", default="json")
    table = _choice(TABLES, "With `format=csv`.", default="series")

    def get_fields(self) -> dict[str, Any]:
        first = Day(required=False, help_text="The first UTC day. By default, the start.")
        return {"from": first} | super().get_fields()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "range" in attrs and attrs.keys() & {"from", "to"}:
            raise serializers.ValidationError({"range": "Give this or dates, but not both."})
        return attrs
