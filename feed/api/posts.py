"""Posts: reading, writing, and what only their authors see."""

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.urls import reverse
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from engagement import counts, history
from engagement.likes import PostUnavailable
from feed import accounts, cards, idempotency, likers, posts, timelines
from feed.api import codec, errors, inputs
from feed.api.base import Resource


class PostViewSet(Resource):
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

    def retrieve(self, request: Request, id: int) -> HttpResponse:
        """One post with its live counts. Reading it records no view."""
        return codec.response(cards.for_post(id, reader_id=self.user_id))

    def partial_update(self, request: Request, id: int) -> HttpResponse:
        """Change the title or the body of your own post. What you leave out stays as it is."""
        self.spend("write")
        data = inputs.body(request)
        title, body = inputs.text(data, "title"), inputs.text(data, "body")
        if title is None and body is None:
            raise ValidationError("Send a new title or a new body.")
        posts.edit(user_id=self.user_id, post_id=id, title=title, body=body)
        return self.retrieve(request, id)

    def destroy(self, request: Request, id: int) -> HttpResponse:
        """Delete your own post, with its likes and views, for good."""
        self.spend("write")
        posts.delete(user_id=self.user_id, post_id=id)
        return HttpResponse(status=204)


class InsightViewSet(Resource):
    permission_classes = [IsAuthenticated]

    def likes(self, request: Request, id: int) -> HttpResponse:
        """Who likes the post, the latest first. For its author and moderators."""
        posts.check_insight(user=self.request.user, post_id=id)
        return self.page(*likers.page(post_id=id, **inputs.position(request.query_params)))

    def stats(self, request: Request, id: int) -> HttpResponse:
        """Likes and views in the last 48 hours and 30 days. For the author and moderators."""
        posts.check_insight(user=self.request.user, post_id=id)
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
