"""Search."""

from django.http import HttpResponse
from rest_framework.decorators import action
from rest_framework.request import Request

from feed.api import serializers
from feed.api.base import FastViewSet
from feed.api.schema import operation
from feed.posts import lists


def respond(
    view: FastViewSet, *, reader_id: int | None = None, source: str | None = None
) -> HttpResponse:
    """The `SearchPage` for a request's `SearchQuery`, of the community or of one source."""
    query = view.validate(serializers.SearchQuery, view.request.query_params)
    words, sort = query.pop("q"), query.pop("sort")
    page = lists.search(
        words, sort=sort, reader_id=reader_id, source=source, paging=lists.Paging(**query)
    )
    mode = "meaning" if page.order.by_meaning else "words"
    about = {"mode": mode, "complete": page.order.complete}
    return view.respond(view.paginate(page.cards, page.order.next_cursor, **about))


class SearchViewSet(FastViewSet):
    @operation(
        "search_posts", serializers.SearchPage, parameters=[serializers.SearchQuery], errors=(429,)
    )
    @action(detail=False, throttle_scope="search")
    def search(self, request: Request) -> HttpResponse:
        """Posts that match by meaning or by words. `best` also weighs their age and likes."""
        return respond(self, reader_id=request.user.pk)
