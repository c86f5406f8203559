"""The search page."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse

from engagement.storage.pagination import Page
from feed import profiles
from feed.pages import decorators
from feed.pages.lists import paging, show
from feed.posts import lists
from ranking.search import embeddings

SORTS = {"best": "Best", "relevance": "Closest match", "newest": "Newest"}
NOTHING = lists.CardPage([], Page([], None))


@decorators.read_page
def search(request: HttpRequest) -> HttpResponse:
    query, sort = request.GET.get("q", "").strip(), request.GET.get("sort") or "best"
    correct = request.GET.get("correct") != "false"
    keep = {"q": query, "sort": sort} | ({} if correct else {"correct": "false"})
    context: dict[str, Any] = {"query": query, "sort": sort, "sorts": SORTS, "asked": keep}
    if not query:
        return show(request, "search", NOTHING, **context)
    decorators.spend(request, "search")
    reader_id = request.user.pk
    try:
        page = lists.search(
            query, sort=sort, reader_id=reader_id, correct=correct, paging=paging(request)
        )
    except ValidationError as error:
        return show(request, "search", NOTHING, status=400, problems=error.messages, **context)
    if not page.order.by_meaning:
        context["model"] = embeddings.status()
    if page.order.people:
        context["people"] = profiles.for_list(page.order.people, reader_id=reader_id)
    context |= {"corrected": page.order.corrected, "suggestions": page.order.suggestions}
    return show(request, "search", page, keep=keep, **context)
