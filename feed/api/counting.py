"""Likes and views going in, and counts coming out."""

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter
from rest_framework.permissions import AllowAny
from rest_framework.request import Request

from engagement import likes
from engagement.storage import pagination
from feed.api import codec, inputs, serializers
from feed.api.authentication import BearerAuthentication, IsService
from feed.api.base import Resource
from feed.api.schema import ID, operation
from feed.counting import events, views
from feed.posts import cards

POSTS = OpenApiParameter(
    "posts",
    {"type": "array", "items": ID, "maxItems": pagination.MAX_PAGE_SIZE},
    required=True,
    style="form",
    explode=False,
)


class LikeViewSet(Resource):
    @operation("like_post", serializers.Like)
    def create(self, request: Request, id: int) -> HttpResponse:
        """Like the post. Repeating it changes nothing."""
        self.spend("like")
        return codec.response(likes.add(user_id=self.user_id, post_id=id)._asdict())

    @operation("unlike_post", serializers.Like)
    def destroy(self, request: Request, id: int) -> HttpResponse:
        """Take your like back. Repeating it changes nothing."""
        self.spend("like")
        return codec.response(likes.remove(user_id=self.user_id, post_id=id)._asdict())


class ViewViewSet(Resource):
    permission_classes = [AllowAny]

    @operation("record_views", serializers.Recorded, body=serializers.Views)
    def create(self, request: Request) -> HttpResponse:
        """Report posts that were on screen for a second. Each counts once per reader and UTC day.

        Not counted: the author, a post that is not visible, and a signed-out client whose
        `User-Agent` is empty or a crawler's.
        """
        self.spend("view")
        post_ids = inputs.ids(inputs.body(request), "posts", most=views.MAX_POSTS)
        user = self.request.user if self.user_id else None
        recorded = views.record(request._request, user=user, post_ids=post_ids)
        return codec.response({"recorded": recorded})


class CountViewSet(Resource):
    @operation("read_counts", serializers.TallyPage, parameters=[POSTS])
    def list(self, request: Request) -> HttpResponse:
        """Display counts in the order asked for. Posts that are not visible are left out."""
        post_ids = inputs.listed_ids(request.query_params, "posts", most=pagination.MAX_PAGE_SIZE)
        return self.page(cards.tallies(post_ids, reader_id=self.user_id), None)


class EventViewSet(Resource):
    authentication_classes = [BearerAuthentication]
    permission_classes = [IsService]

    @operation("relay_events", serializers.Outcome, body=serializers.Events)
    def create(self, request: Request) -> HttpResponse:
        """Apply likes, unlikes and views for any accounts, in order. Needs a service token.

        A bad event is rejected by its index and the others apply. A batch is safe to send again.
        """
        self.spend("service")
        batch = inputs.items(inputs.body(request), "events", most=events.MAX_EVENTS)
        return codec.response(events.apply(batch))
