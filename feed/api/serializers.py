"""What the API takes and what it answers.

A request is validated by its serializer. An answer is a dataclass or a dict that goes straight to
the renderer, so its serializer only describes it in the schema.
"""

from typing import Any, get_args

from drf_spectacular.utils import extend_schema_serializer, inline_serializer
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
from rest_framework_dataclasses.serializers import DataclassSerializer

from engagement import counts
from engagement.storage.pagination import MAX_PAGE_SIZE, PAGE_SIZE
from feed.api import fields
from feed.counting.events import MAX_EVENTS, MAX_VIEWER, TYPES
from feed.counting.views import MAX_POSTS
from feed.http.errors import CODES
from feed.images.models import MAX_ALT, MAX_PER_POST
from feed.models import MAX_BODY, MAX_TITLE, MAX_USERNAME, Post
from feed.moderation import reports
from feed.posts import cards, threads
from ranking import top
from ranking.search.search import MAX_QUERY, SORTS

# Requests


def _parameter(help_text: str) -> fields.Text:
    return fields.Text(required=False, allow_blank=True, trim_whitespace=False, help_text=help_text)


class PageQuery(Serializer):
    cursor = _parameter("Where the page starts. `next` has it filled in.")
    limit = fields.PageSize(
        min_value=1,
        default=PAGE_SIZE,
        help_text=f"The page size. No page has more than {MAX_PAGE_SIZE}.",
    )


class PostsQuery(PageQuery):
    author = _parameter("A username, in any letter case.")
    tag = _parameter("A tag, in any letter case. It finds replies too.")
    external_id = _parameter("The id that an imported post had at its source.")
    source = _parameter("With `external_id`: the community that it is from.")  # type: ignore[assignment]


class TopQuery(PageQuery):
    period = fields.Choice(
        list(top.PERIODS),
        default="week",
        help_text="When the posts were published: in the last 1, 7, 30 or 365 days, or ever.",
    )
    by = fields.Choice(top.COUNTS, default="likes")
    author = _parameter("A username, in any letter case.")
    tag = _parameter("A tag, in any letter case.")


class RepliesQuery(PageQuery):
    sort = fields.Choice(threads.SORTS, default="oldest")


class SearchQuery(PageQuery):
    q = fields.Text(
        limit=MAX_QUERY,
        help_text='Words, a question or a name. It may have "phrases", -word, @author and #tag.',
        error_messages=dict.fromkeys(["required", "blank"], "Type something to search for."),
    )
    sort = fields.Choice(SORTS, default="best")
    correct = BooleanField(default=True, help_text="False searches for the words as typed.")


class PostIdsQuery(Serializer):
    posts = fields.CommaSeparatedIds(max_length=MAX_POSTS)


class Attachment(Serializer):
    id = fields.Id(help_text="From `POST images/`.")
    alt = fields.Text(
        default="",
        allow_blank=True,
        limit=MAX_ALT,
        help_text="What the image shows, for readers who cannot see it.",
    )


class Text(Serializer):
    title = fields.Text(required=False, allow_blank=True, limit=MAX_TITLE)
    body = fields.Text(required=False, allow_blank=True, limit=MAX_BODY, trim_whitespace=False)
    format = fields.Choice(Post.Format.values, required=False, help_text="`plain` for a new post.")
    images = fields.Items(child=Attachment(), max_length=MAX_PER_POST, required=False)


class NewPost(Text):
    reply_to = fields.Id(required=False, allow_null=True, help_text="The post that it answers.")


class Report(Serializer):
    reason = fields.Text(
        limit=reports.MAX_REASON,
        error_messages=dict.fromkeys(["required", "blank"], "Give a reason."),
    )


class Views(Serializer):
    posts = fields.Ids(max_length=MAX_POSTS)


class Event(Serializer):
    type = ChoiceField(TYPES)
    post = fields.Id()
    user = CharField(required=False, max_length=MAX_USERNAME, help_text="A username.")
    viewer = CharField(
        required=False,
        max_length=MAX_VIEWER,
        help_text="For a view only, in place of `user`: your own name for a signed-out reader.",
    )


class Events(Serializer):
    events = fields.Batch(child=Event(), max_length=MAX_EVENTS)


# Answers


def _count(help_text: str | None = None) -> IntegerField:
    return IntegerField(min_value=0, help_text=help_text)


def page_of(item: type[Serializer], **about: Any) -> Serializer:
    next_url = URLField(allow_null=True, help_text="The next page, or null after the last.")
    parts = {"results": item(many=True), "next": next_url, **about}
    return inline_serializer(f"{item.__name__}Page", parts)


class Liker(Serializer):
    username = CharField()
    display_name = CharField()
    avatar_url = CharField(allow_null=True)
    liked_at = DateTimeField(allow_null=True, help_text="Null if it was imported without a time.")


class Tally(Serializer):
    id = fields.Id()
    like_count = _count()
    view_count = _count()
    reply_count = _count("The visible replies beneath it, at any depth.")
    liked = BooleanField(help_text="Whether you like it. False when signed out.")


def _source() -> ChoiceField:
    return ChoiceField(
        get_args(counts.Source),
        help_text="`live` equals the rows. `display` and `stored` may be a few seconds behind.",
    )


class Card(Tally, DataclassSerializer):
    counts = _source()
    tags = ListField(child=CharField())
    images = DataclassSerializer(dataclass=cards.Picture, many=True)  # type: ignore[var-annotated]

    class Meta:
        dataclass: Any = cards.Card
        exclude = [name for name in cards.Card.__annotations__ if name.startswith("_")]
        extra_kwargs = {
            "external_id": {"help_text": "Its id where it was imported from."},
            "body": {"help_text": "As it was typed. Escape it before you show it."},
            "html": {"help_text": "The body as HTML that is safe to insert."},
        }


@extend_schema_serializer(component_name="TrendingCard")
class TrendingCard(Card):
    reason = CharField(help_text="Why it trends, such as `412 likes in the last 6 hours`.")

    class Meta(Card.Meta):
        dataclass = cards.Explained


@extend_schema_serializer(component_name="ForYouCard")
class ForYouCard(TrendingCard):
    reason = CharField(help_text="Why it is offered, such as `By someone you follow`.")


@extend_schema_serializer(component_name="OwnCard")
class OwnCard(Card):
    held = BooleanField(required=False, help_text="True while it waits for a moderator.")
    notice = CharField(required=False, help_text="For its author, if it is held or folded.")

    class Meta(Card.Meta):
        dataclass = cards.Noted


CardPage = page_of(Card)
ForYouPage = page_of(ForYouCard)
LikerPage = page_of(Liker)
POLL_AFTER = "The seconds that a page should wait before it asks again."
TallyPage = page_of(Tally, poll_after=IntegerField(help_text=POLL_AFTER))
TrendingPage = page_of(
    TrendingCard,
    computed_at=DateTimeField(allow_null=True, help_text="When the order was worked out."),
    current=BooleanField(help_text="False if the job that keeps the order fresh has stopped."),
)


@extend_schema_serializer(component_name="ItemSearchPage")
class SearchPage(type(CardPage)):  # type: ignore[misc]
    mode = ChoiceField(
        ["meaning", "words"], help_text="`words` while the language model is not available."
    )
    complete = BooleanField(help_text="False if some older posts were not checked.")
    searched_for = CharField(help_text="`q`, with any slips corrected.")
    corrected = BooleanField(help_text="True if `searched_for` differs from `q`.")
    suggestions = ListField(
        child=CharField(), help_text="Up to three other queries that a `q` of one word may mean."
    )


class Like(Serializer):
    liked = BooleanField()
    changed = BooleanField(help_text="False if it already stood this way.")
    like_count = _count("The display count, with this change in it.")


class Reported(Serializer):
    reported = BooleanField()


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
