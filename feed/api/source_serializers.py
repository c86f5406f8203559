"""What the routes under `sources/NAME/` take from a backend, and what they answer."""

from datetime import datetime
from typing import Any

from django.core.validators import URLValidator
from django.http import QueryDict
from django.utils import timezone
from rest_framework.exceptions import ValidationError
from rest_framework.serializers import (
    CharField,
    ChoiceField,
    DateTimeField,
    IntegerField,
    Serializer,
    empty,
)

from feed.api import fields, serializers
from feed.counting.events import MAX_EVENTS, MAX_VIEWER, TYPES
from feed.models import MAX_BODY, MAX_EXTERNAL_ID, MAX_TITLE
from feed.models.posts import MAX_URL
from feed.posts import tags
from feed.sources import ids, moments
from feed.sources.items import MAX_ITEMS


class ExternalId(CharField):
    """It is never trimmed or folded: two ids that differ at all are two things."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_EXTERNAL_ID, trim_whitespace=False, **options)

    def get_value(self, dictionary: Any) -> Any:
        # DRF would take the last of several, and read `?item=` as no `item` at all.
        name = str(self.field_name)
        if isinstance(dictionary, QueryDict) and len(dictionary.getlist(name)) > 1:
            raise ValidationError({name: ["Give one."]})
        return dictionary.get(name, empty)

    def to_internal_value(self, data: Any) -> str:
        if not ids.is_valid(data):
            raise ValidationError(f"An id is {ids.RULE}.")
        return data


class Moment(DateTimeField):
    def to_internal_value(self, value: Any) -> datetime:
        if not (at := moments.read(value, timezone.now())):
            raise ValidationError(f"Give {moments.RULE}.")
        return at


class Item(Serializer):
    id = ExternalId(help_text="Your own id for it.")
    title = fields.Text(required=False, allow_blank=True, limit=MAX_TITLE)
    body = fields.Text(required=False, allow_blank=True, limit=MAX_BODY, help_text="Plain text.")
    url = fields.Text(
        required=False, allow_blank=True, limit=MAX_URL, help_text="Its http or https address."
    )
    tags = fields.Items(
        child=fields.Text(limit=tags.MAX_LENGTH), max_length=tags.MAX_PER_POST, required=False
    )
    created_at = Moment(required=False, help_text="When it was published. Ranking weighs its age.")

    def validate_title(self, title: str) -> str:
        return " ".join(title.splitlines())

    def validate_url(self, url: str) -> str:
        if url:
            URLValidator(["http", "https"], message="Give a whole http or https address.")(url)
        return url

    def validate_tags(self, names: list[str]) -> list[str]:
        for name in names:
            if not tags.given([name]):
                raise ValidationError(f"{name!r} cannot be a tag. Use letters or digits.")
        return tags.given(names)


class Items(Serializer):
    items = fields.Items(child=Item(), max_length=MAX_ITEMS)


class Saved(Serializer):
    created = IntegerField(min_value=0)
    updated = IntegerField(min_value=0)
    unchanged = IntegerField(min_value=0)


class ItemEvent(Serializer):
    type = ChoiceField(TYPES)
    item = ExternalId(help_text="Your own id for it. An unknown item is created.")
    reader = ExternalId(required=False, help_text="Your own id for them. It is created too.")
    viewer = CharField(
        required=False,
        max_length=MAX_VIEWER,
        help_text="For a view only, in place of `reader`: your own name for a signed-out reader.",
    )
    at = Moment(required=False, help_text="When it happened, if not now.")


class ItemEvents(Serializer):
    events = fields.Batch(child=ItemEvent(), max_length=MAX_EVENTS)


class IdQuery(Serializer):
    id = ExternalId()


class ReaderQuery(Serializer):
    reader = ExternalId(required=False, help_text="The reader whom the list and `liked` are for.")


class TopItemsQuery(serializers.TopQuery):
    author = None  # type: ignore[assignment]

    def validate_tag(self, tag: str) -> str:
        """It is found as it was given: "Pale Ale" is stored as pale-ale."""
        return next(iter(tags.given([tag])), tag)


class ItemQuery(Serializer):
    item = ExternalId()


class AnyItemQuery(Serializer):
    item = ExternalId(required=False, help_text="One item, in place of the whole source.")
