"""Lists of posts other than the latest."""

from django.http import HttpResponse
from rest_framework.decorators import action
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from feed.accounts import accounts
from feed.api import serializers
from feed.api.base import FastViewSet
from feed.api.schema import operation
from feed.posts import lists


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
        about = {"computed_at": order.computed_at, "current": order.current}
        return self.respond(self.paginate(lists.explained(page), order.next_cursor, **about))

    @operation("list_for_you", serializers.ForYouPage, parameters=[serializers.PageQuery])
    @action(detail=False, url_path="for-you")
    def for_you(self, request: Request) -> HttpResponse:
        """The best posts that you have not seen, each with a reason. Guests get a general list."""
        page = lists.for_you(reader_id=request.user.pk, paging=self._paging())
        return self.respond(self.paginate(lists.explained(page), page.order.next_cursor))

    @operation("list_top", serializers.CardPage, parameters=[serializers.TopQuery])
    @action(detail=False)
    def top(self, request: Request) -> HttpResponse:
        """The posts published in a period, those with the most likes or views first."""
        filters = self.validate_query(serializers.TopQuery)
        paging = lists.Paging(filters.pop("cursor", None), filters.pop("limit"))
        if name := filters.pop("author", None):
            if not (author := accounts.find(name)):
                return self.respond(self.paginate([], None))
            filters["author_id"] = author.pk
        page = lists.top(reader_id=request.user.pk, paging=paging, **filters)
        return self.respond(self.paginate(page.cards, page.order.next_cursor))

    def _paging(self) -> lists.Paging:
        return lists.Paging(**self.validate_query(serializers.PageQuery))


class RelatedViewSet(FastViewSet):
    @operation("list_related", serializers.CardPage, parameters=[serializers.PageQuery])
    @action(detail=True)
    def related(self, request: Request, id: int) -> HttpResponse:
        """Up to 20 posts about the same thing, the closest first."""
        paging = lists.Paging(**self.validate_query(serializers.PageQuery))
        page = lists.related(id, reader_id=request.user.pk, paging=paging)
        return self.respond(self.paginate(page.cards, page.order.next_cursor))
