"""Lists of posts other than the latest."""

from dataclasses import dataclass

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from feed.api import inputs, serializers
from feed.api.base import Resource
from feed.api.schema import PAGING, operation
from feed.posts import cards, timelines
from ranking.search import search
from ranking.trending import trending


@dataclass(frozen=True)
class TrendingCard(cards.Card):
    reason: str


SEARCH = [
    OpenApiParameter(
        "q",
        {"type": "string", "minLength": 1, "maxLength": search.MAX_QUERY},
        required=True,
        description="Words, a question or a quoted phrase.",
    ),
    OpenApiParameter("sort", enum=search.SORTS, default="best"),
]


class OwnListViewSet(Resource):
    permission_classes = [IsAuthenticated]

    @operation("list_following", serializers.CardPage, parameters=PAGING)
    def following(self, request: Request) -> HttpResponse:
        """Posts by the accounts that you follow, newest first."""
        position = inputs.position(request.query_params)
        ids, cursor = timelines.following(reader_id=self.user_id, **position)
        return self.page(cards.for_list(ids, reader_id=self.user_id), cursor)

    @operation("list_liked", serializers.CardPage, parameters=PAGING)
    def liked(self, request: Request) -> HttpResponse:
        """Posts that you like, the latest like first."""
        position = inputs.position(request.query_params)
        ids, cursor = timelines.liked(reader_id=self.user_id, **position)
        return self.page(cards.for_list(ids, reader_id=self.user_id), cursor)


class RankedListViewSet(Resource):
    @operation("list_trending", serializers.TrendingPage, parameters=PAGING)
    def trending(self, request: Request) -> HttpResponse:
        """Posts with the most recent likes and views. `next` keeps to the first page's order."""
        found = trending.page(**inputs.position(request.query_params))
        results = [
            TrendingCard(**vars(card), reason=found.reasons[card.id])
            for card in cards.for_list(found.ids, reader_id=self.user_id)
        ]
        return self.page(
            results, found.next_cursor, computed_at=found.computed_at, current=found.current
        )

    @operation("search_posts", serializers.SearchPage, parameters=[*SEARCH, *PAGING], errors=(429,))
    def search(self, request: Request) -> HttpResponse:
        """Posts that match by meaning or by words. `best` also weighs their age and likes."""
        self.spend("search")
        query = request.query_params
        found = search.find(
            inputs.text(query, "q") or "",
            sort=query.get("sort", "best"),
            **inputs.position(query),
        )
        results = cards.for_list(found.ids, reader_id=self.user_id)
        mode = "meaning" if found.by_meaning else "words"
        return self.page(results, found.next_cursor, mode=mode)
