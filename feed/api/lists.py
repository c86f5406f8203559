"""Lists of posts other than the latest."""

from django.http import HttpResponse
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from feed import cards, timelines
from feed.api import inputs
from feed.api.base import Resource


class OwnListViewSet(Resource):
    permission_classes = [IsAuthenticated]

    def following(self, request: Request) -> HttpResponse:
        """Posts by the accounts that you follow, newest first."""
        position = inputs.position(request.query_params)
        ids, cursor = timelines.following(reader_id=self.user_id, **position)
        return self.page(cards.for_list(ids, reader_id=self.user_id), cursor)

    def liked(self, request: Request) -> HttpResponse:
        """Posts that you like, the latest like first."""
        position = inputs.position(request.query_params)
        ids, cursor = timelines.liked(reader_id=self.user_id, **position)
        return self.page(cards.for_list(ids, reader_id=self.user_id), cursor)
