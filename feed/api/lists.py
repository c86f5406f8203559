"""Lists of posts other than the latest."""

from django.http import HttpResponse
from rest_framework.decorators import action
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from feed.api import serializers
from feed.api.base import FastViewSet
from feed.api.schema import operation
from feed.posts import cards, lists


class ListViewSet(FastViewSet):
    @operation("list_following", serializers.CardPage, parameters=[serializers.PageQuery])
    @action(detail=False, permission_classes=[IsAuthenticated])
    def following(self, request: Request) -> HttpResponse:
        """Posts by the accounts that you follow, newest first."""
        page = lists.following(reader_id=self.request.user.pk, paging=self._paging())
        return self.respond(self.paginate(page.cards, page.order.next_cursor))

    @operation("list_liked", serializers.CardPage, parameters=[serializers.PageQuery])
    @action(detail=False, permission_classes=[IsAuthenticated])
    def liked(self, request: Request) -> HttpResponse:
        """Posts that you like, the latest like first."""
        page = lists.liked(reader_id=self.request.user.pk, paging=self._paging())
        return self.respond(self.paginate(page.cards, page.order.next_cursor))

    @operation("list_trending", serializers.TrendingPage, parameters=[serializers.PageQuery])
    @action(detail=False)
    def trending(self, request: Request) -> HttpResponse:
        """Posts with the most recent likes and views. `next` keeps to the first page's order."""
        page = lists.trending(reader_id=request.user.pk, paging=self._paging())
        order = page.order
        shown = [
            cards.Explained(**vars(card), reason=order.reasons[card.id]) for card in page.cards
        ]
        about = {"computed_at": order.computed_at, "current": order.current}
        return self.respond(self.paginate(shown, order.next_cursor, **about))

    def _paging(self) -> lists.Paging:
        return lists.Paging(**self.validate(serializers.PageQuery, self.request.query_params))
