"""The bodies of requests and answers, described for the schema. No request runs through them."""

from typing import Any, get_args

from drf_spectacular.utils import inline_serializer
from rest_framework.serializers import (
    BooleanField,
    CharField,
    ChoiceField,
    DateTimeField,
    DictField,
    IntegerField,
    ListField,
    Serializer,
    URLField,
)

from engagement import counts
from engagement.storage import sql
from feed.api.errors import CODES
from feed.counting.events import MAX_EVENTS, MAX_VIEWER, TYPES
from feed.counting.views import MAX_POSTS
from feed.models import MAX_BODY, MAX_TITLE, MAX_USERNAME
from feed.moderation import reports


def _id() -> IntegerField:
    return IntegerField(min_value=1, max_value=sql.MAX_ID)


def _count(help_text: str | None = None) -> IntegerField:
    return IntegerField(min_value=0, help_text=help_text)


def _page(item: type[Serializer], **about: Any) -> Serializer:
    next_url = URLField(allow_null=True, help_text="The next page, or null after the last.")
    fields = {"results": item(many=True), "next": next_url, **about}
    return inline_serializer(f"{item.__name__}Page", fields)


class Author(Serializer):
    username = CharField()
    display_name = CharField(allow_blank=True)


class Liker(Author):
    liked_at = DateTimeField(allow_null=True, help_text="Null if it was imported without a time.")


class Tally(Serializer):
    id = _id()
    like_count = _count()
    view_count = _count()
    liked = BooleanField(help_text="Whether you like it. False when signed out.")


def _source() -> ChoiceField:
    return ChoiceField(
        get_args(counts.Source),
        help_text="`live` equals the rows. `display` and `stored` may be a few seconds behind.",
    )


class Card(Tally):
    external_id = CharField(allow_null=True, help_text="Its id where it was imported from.")
    author = Author()
    title = CharField(allow_blank=True)
    body = CharField(allow_blank=True, help_text="Plain text. Escape it before you show it.")
    created_at = DateTimeField()
    edited_at = DateTimeField(allow_null=True)
    counts = _source()


class TrendingCard(Card):
    reason = CharField(help_text="Why it trends, such as `412 likes in the last 6 hours`.")


CardPage = _page(Card)
LikerPage = _page(Liker)
TallyPage = _page(Tally)
TrendingPage = _page(
    TrendingCard,
    computed_at=DateTimeField(allow_null=True, help_text="When the order was worked out."),
    current=BooleanField(help_text="False if the job that keeps the order fresh has stopped."),
)


class SearchPage(type(CardPage)):  # type: ignore[misc]
    mode = ChoiceField(
        ["meaning", "words"], help_text="`words` while the language model is not available."
    )


class Text(Serializer):
    title = CharField(required=False, allow_blank=True, max_length=MAX_TITLE)
    body = CharField(required=False, allow_blank=True, max_length=MAX_BODY)


class Like(Serializer):
    liked = BooleanField()
    changed = BooleanField(help_text="False if it already stood this way.")
    like_count = _count("The display count, with this change in it.")


class Follow(Serializer):
    following = BooleanField()
    changed = BooleanField(help_text="False if it already stood this way.")


class Report(Serializer):
    reason = CharField(max_length=reports.MAX_REASON)


class Reported(Serializer):
    reported = BooleanField()


class Views(Serializer):
    posts = ListField(child=_id(), max_length=MAX_POSTS)


class Recorded(Serializer):
    recorded = _count("How many of the views were new, and counted.")


class Period(Serializer):
    start = DateTimeField()
    likes = _count()
    views = _count()


class Stats(Serializer):
    like_count = _count()
    view_count = _count()
    counts = _source()
    hours = Period(many=True)
    days = Period(many=True)


class Event(Serializer):
    type = ChoiceField(TYPES)
    post = _id()
    user = CharField(required=False, max_length=MAX_USERNAME, help_text="A username.")
    viewer = CharField(
        required=False,
        max_length=MAX_VIEWER,
        help_text="For a view only, in place of `user`: your own name for a signed-out reader.",
    )


class Events(Serializer):
    events = ListField(child=Event(), max_length=MAX_EVENTS)


class Rejection(Serializer):
    index = _count("The event's place in the batch, from 0.")
    reason = CharField()


class Outcome(Serializer):
    changed = _count()
    unchanged = _count()
    rejected = Rejection(many=True)


class Error(Serializer):
    error = inline_serializer(
        "ErrorDetail",
        {
            "code": ChoiceField(list(CODES.values())),
            "message": CharField(help_text="For people. Its wording may change."),
            "fields": DictField(child=ListField(child=CharField())),
        },
    )
