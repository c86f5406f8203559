"""Search."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema_serializer
from rest_framework.decorators import action
from rest_framework.request import Request

from feed import profiles
from feed.api import serializers
from feed.api.base import FastViewSet
from feed.api.people import Profile
from feed.api.schema import operation
from feed.posts import lists


@extend_schema_serializer(component_name="SearchPage")
class PostsAndPeople(serializers.SearchPage):
    people = Profile(many=True, help_text="Up to three members whom `q` names, on the first page.")


def respond(
    view: FastViewSet, *, reader_id: int | None = None, source: str | None = None
) -> HttpResponse:
    """The `SearchPage` for a request's `SearchQuery`, of the community or of one source."""
    query = view.validate_query(serializers.SearchQuery)
    words, sort, correct = query.pop("q"), query.pop("sort"), query.pop("correct")
    paging = lists.Paging(**query)
    page = lists.search(
        words, sort=sort, reader_id=reader_id, source=source, correct=correct, paging=paging
    )
    found = page.order
    about: dict[str, Any] = {
        "mode": "meaning" if found.by_meaning else "words",
        "complete": found.complete,
        "searched_for": found.corrected or words,
        "corrected": found.corrected is not None,
        "suggestions": found.suggestions,
    }
    if source is None:
        about["people"] = found.people and profiles.for_list(found.people, reader_id=reader_id)
    return view.respond(view.paginate(page.cards, found.next_cursor, **about))


class SearchViewSet(FastViewSet):
    @operation("search_posts", PostsAndPeople, parameters=[serializers.SearchQuery])
    @action(detail=False, throttle_scope="search")
    def search(self, request: Request) -> HttpResponse:
        """Posts that match by meaning or by words. `best` also weighs their age and likes.

        A word with one slip is corrected, and `searched_for` then differs from `q`.
        """
        return respond(self, reader_id=request.user.pk)
