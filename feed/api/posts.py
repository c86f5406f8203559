"""Posts: reading, writing, and what only their authors see."""

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from engagement import counts, history
from engagement.visibility import PostUnavailable
from feed.accounts import accounts
from feed.api import codec, errors, inputs, serializers
from feed.api.base import Resource
from feed.api.schema import PAGING, operation
from feed.moderation import reports
from feed.posts import cards, idempotency, likers, posts, timelines

FILTERS = [
    OpenApiParameter("author", description="A username, in any letter case."),
    OpenApiParameter("external_id", description="The id that an imported post had at its source."),
    OpenApiParameter("source", description="With `external_id`: the community that it is from."),
]
KEY = OpenApiParameter(
    "Idempotency-Key",
    {"type": "string", "minLength": 1, "maxLength": idempotency.MAX_KEY},
    OpenApiParameter.HEADER,
    description="For 24 hours, a retry with the same key and text answers with the same post.",
)


class PostViewSet(Resource):
    @operation("list_posts", serializers.CardPage, parameters=[*FILTERS, *PAGING])
    def list(self, request: Request) -> HttpResponse:
        """Every visible post, newest first, or those that match the filters."""
        query = request.query_params
        position, author_id = inputs.position(query), None
        if (username := inputs.text(query, "author")) is not None:
            if not (author := accounts.find(username)):
                return self.page([], None)
            author_id = author.pk
        ids, cursor = timelines.latest(
            author_id=author_id,
            external_id=inputs.text(query, "external_id"),
            source=inputs.text(query, "source"),
            **position,
        )
        return self.page(cards.for_list(ids, reader_id=self.user_id), cursor)

    @operation(
        "create_post",
        serializers.Card,
        status=201,
        body=serializers.Text,
        parameters=[KEY],
        errors=(410, 422),
    )
    def create(self, request: Request) -> HttpResponse:
        """Publish plain text: a title, a body or both."""
        self.spend("write")
        data = inputs.body(request)
        title, body = inputs.text(data, "title") or "", inputs.text(data, "body") or ""
        if (key := request.headers.get("Idempotency-Key")) is None:
            post_id, replayed = (
                posts.create(author_id=self.user_id, title=title, body=body).pk,
                False,
            )
        else:
            post_id, replayed = idempotency.create_post(
                author_id=self.user_id, key=key, title=title, body=body
            )
        try:
            response = codec.response(cards.for_post(post_id, reader_id=self.user_id), 201)
        except PostUnavailable:
            raise errors.Gone("The post was made, and has since been removed.") from None
        response["Location"] = reverse("api:post", args=[post_id])
        if replayed:
            response["Idempotent-Replayed"] = "true"
        return response

    @operation("read_post", serializers.Card)
    def retrieve(self, request: Request, id: int) -> HttpResponse:
        """One post with its live counts. Reading it records no view."""
        return codec.response(cards.for_post(id, reader_id=self.user_id))

    @operation("edit_post", serializers.Card, body=serializers.Text)
    def partial_update(self, request: Request, id: int) -> HttpResponse:
        """Change the title or the body of your own post. What you leave out stays as it is."""
        self.spend("write")
        data = inputs.body(request)
        title, body = inputs.text(data, "title"), inputs.text(data, "body")
        if title is None and body is None:
            raise ValidationError("Send a new title or a new body.")
        posts.edit(user_id=self.user_id, post_id=id, title=title, body=body)
        return self.retrieve(request, id)

    @operation("delete_post", None, status=204)
    def destroy(self, request: Request, id: int) -> HttpResponse:
        """Delete your own post, with its likes and views, for good."""
        self.spend("write")
        posts.delete(user_id=self.user_id, post_id=id)
        return HttpResponse(status=204)

    @operation("report_post", serializers.Reported, status=201, body=serializers.Report)
    def report(self, request: Request, id: int) -> HttpResponse:
        """Ask the moderators to look at the post."""
        self.spend("write")
        reason = inputs.text(inputs.body(request), "reason") or ""
        reports.file(reporter_id=self.user_id, post_id=id, reason=reason)
        return codec.response({"reported": True}, 201)


class InsightViewSet(Resource):
    permission_classes = [IsAuthenticated]

    @operation("list_likers", serializers.LikerPage, parameters=PAGING, errors=(403,))
    def likes(self, request: Request, id: int) -> HttpResponse:
        """Who likes the post, the latest first. For its author and moderators."""
        posts.check_stats_access(user=self.request.user, post_id=id)
        return self.page(*likers.page(post_id=id, **inputs.position(request.query_params)))

    @operation("read_stats", serializers.Stats, errors=(403,))
    def stats(self, request: Request, id: int) -> HttpResponse:
        """Likes and views in the last 48 hours and 30 days. For the author and moderators."""
        posts.check_stats_access(user=self.request.user, post_id=id)
        total = counts.for_post(id)
        return codec.response(
            {
                "like_count": total.likes,
                "view_count": total.views,
                "counts": total.source,
                "hours": [period._asdict() for period in history.by_hour(id)],
                "days": [period._asdict() for period in history.by_day(id)],
            }
        )
