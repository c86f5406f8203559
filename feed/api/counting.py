"""Likes and views going in, and counts coming out."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter
from rest_framework.decorators import action
from rest_framework.permissions import AllowAny
from rest_framework.request import Request

from engagement import likes
from feed.api import serializers
from feed.api.authentication import BearerAuthentication, IsService
from feed.api.base import FastViewSet
from feed.api.schema import ID, operation
from feed.counting import events, views
from feed.http import pace
from feed.posts import cards

# A serializer cannot tell the schema that a list is separated by commas.
POSTS = OpenApiParameter(
    "posts",
    {"type": "array", "items": ID, "maxItems": views.MAX_POSTS},
    required=True,
    style="form",
    explode=False,
)
POSTS_SEEN = OpenApiParameter(
    "posts", POSTS.type, description="In place of a body.", style="form", explode=False
)


class LikeViewSet(FastViewSet):
    throttle_scope = "like"

    @operation("like_post", serializers.Like)
    @action(["post"], detail=True)
    def like(self, request: Request, id: int) -> HttpResponse:
        """Like the post. Repeating it changes nothing."""
        return self.respond(likes.add(user_id=self.request.user.pk, post_id=id)._asdict())

    @operation("unlike_post", serializers.Like)
    @like.mapping.delete
    def unlike(self, request: Request, id: int) -> HttpResponse:
        """Take your like back. Repeating it changes nothing."""
        return self.respond(likes.remove(user_id=self.request.user.pk, post_id=id)._asdict())


class ViewViewSet(FastViewSet):
    permission_classes = [AllowAny]
    throttle_scope = "view"

    @operation(
        "record_views", serializers.Recorded, body=serializers.Views, parameters=[POSTS_SEEN]
    )
    def create(self, request: Request) -> HttpResponse:
        """Report posts that were on screen for a second. Each counts once per reader and UTC day.

        Not counted: the author, a post that is not visible, and a signed-out client whose
        `User-Agent` is empty or a crawler's.
        """
        post_ids = self._post_ids(request)
        user = request.user if request.user.is_authenticated else None
        recorded = views.record(request._request, user=user, post_ids=post_ids)
        return self.respond({"recorded": recorded})

    def _post_ids(self, request: Any) -> list[int]:
        """Pages send no body, since waiting for one is a sixth of what a view costs."""
        if self.has_body() or not request._request.META.get("QUERY_STRING"):
            return self.validate_body(serializers.Views)["posts"]
        request.negotiator.select_parser(request, request.parsers)  # Refuses another site's form.
        return self.validate_query(serializers.PostIdsQuery)["posts"]


class CountViewSet(FastViewSet):
    @operation("read_counts", serializers.TallyPage, parameters=[POSTS])
    def list(self, request: Request) -> HttpResponse:
        """Display counts in the order asked for. Posts that are not visible are left out."""
        post_ids = self.validate_query(serializers.PostIdsQuery)["posts"]
        tallies = cards.tallies(post_ids, reader_id=request.user.pk)
        pause = pace.poll_after(request._request, (tuple(tally.values()) for tally in tallies))
        return self.respond(self.paginate(tallies, None, poll_after=pause))


class EventViewSet(FastViewSet):
    authentication_classes = [BearerAuthentication]
    permission_classes = [IsService]

    @operation("relay_events", serializers.Outcome, body=serializers.Events)
    def create(self, request: Request) -> HttpResponse:
        """Apply likes, unlikes and views for any accounts, in order. Needs a service token.

        A bad event is rejected by its index and the others apply. A batch is safe to send again.
        """
        return self.respond(events.apply(self.validate_body(serializers.Events)["events"]))
