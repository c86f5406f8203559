"""The lists whose order the ranking app chooses."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from engagement.paging import Page
from feed.pages import guards, lists
from ranking import embeddings
from ranking import search as searching
from ranking import trending as trends

SORTS = {"best": "Best", "relevance": "Closest match", "newest": "Newest"}


@require_safe
@guards.page
def trending(request: HttpRequest) -> HttpResponse:
    order = trends.page(cursor=request.GET.get("cursor"))
    return lists.show(request, "trending", order, reasons=order.reasons, trending=order)


@require_safe
@guards.page
def search(request: HttpRequest) -> HttpResponse:
    query, sort = request.GET.get("q", "").strip(), request.GET.get("sort") or "best"
    context: dict[str, Any] = {"query": query, "sort": sort, "sorts": SORTS}
    nothing = Page([], None)
    if not query:
        return lists.show(request, "search", nothing, **context)
    guards.spend(request, "search")
    try:
        found = searching.find(query, sort=sort, cursor=request.GET.get("cursor"))
    except ValidationError as error:
        return lists.show(
            request, "search", nothing, status=400, problems=error.messages, **context
        )
    if not found.by_meaning:
        context |= {"words_only": True, "model": embeddings.status()}
    return lists.show(request, "search", found, keep={"q": query, "sort": sort}, **context)
