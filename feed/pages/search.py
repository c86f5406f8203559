"""The search page."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from engagement.storage.pagination import Page
from feed.pages import decorators
from feed.pages.lists import paging, show
from feed.posts import lists
from ranking.search import embeddings

SORTS = {"best": "Best", "relevance": "Closest match", "newest": "Newest"}
NOTHING = lists.CardPage([], Page([], None))


@require_safe
@decorators.page
def search(request: HttpRequest) -> HttpResponse:
    query, sort = request.GET.get("q", "").strip(), request.GET.get("sort") or "best"
    context: dict[str, Any] = {"query": query, "sort": sort, "sorts": SORTS}
    if not query:
        return show(request, "search", NOTHING, **context)
    decorators.spend(request, "search")
    try:
        page = lists.search(query, sort=sort, reader_id=request.user.pk, paging=paging(request))
    except ValidationError as error:
        return show(request, "search", NOTHING, status=400, problems=error.messages, **context)
    if not page.order.by_meaning:
        context["model"] = embeddings.status()
    return show(request, "search", page, keep={"q": query, "sort": sort}, **context)
