"""The lists whose order the ranking app chooses."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from engagement.storage.pagination import Page
from feed.pages import decorators, lists
from ranking.search import embeddings
from ranking.search import search as searching
from ranking.trending import trending as trends

SORTS = {"best": "Best", "relevance": "Closest match", "newest": "Newest"}


@require_safe
@decorators.page
def trending(request: HttpRequest) -> HttpResponse:
    order = trends.page(cursor=request.GET.get("cursor"))
    return lists.show(request, "trending", order, reasons=order.reasons, trending=order)


@require_safe
@decorators.page
def search(request: HttpRequest) -> HttpResponse:
    query, sort = request.GET.get("q", "").strip(), request.GET.get("sort") or "best"
    context: dict[str, Any] = {"query": query, "sort": sort, "sorts": SORTS}
    nothing = Page([], None)
    if not query:
        return lists.show(request, "search", nothing, **context)
    decorators.spend(request, "search")
    try:
        found = searching.find(query, sort=sort, cursor=request.GET.get("cursor"))
    except ValidationError as error:
        return lists.show(
            request, "search", nothing, status=400, problems=error.messages, **context
        )
    if not found.by_meaning:
        context |= {"words_only": True, "model": embeddings.status()}
    return lists.show(request, "search", found, keep={"q": query, "sort": sort}, **context)
