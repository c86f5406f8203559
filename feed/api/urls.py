from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import TemplateView

from feed.api import schema
from feed.api.counting import CountViewSet, EventViewSet, LikeViewSet, ViewViewSet
from feed.api.lists import OwnListViewSet, RankedListViewSet
from feed.api.people import FollowViewSet
from feed.api.posts import InsightViewSet, PostViewSet

app_name = "api"

CREATE: dict[str, Any] = {"post": "create"}
LIST: dict[str, Any] = {"get": "list"}
SWITCH: dict[str, Any] = {"post": "create", "delete": "destroy"}
ITEM: dict[str, Any] = {"get": "retrieve", "patch": "partial_update", "delete": "destroy"}


@csrf_exempt
def add_slash(request: HttpRequest) -> HttpResponse:
    """A 308. After Django's own 301, clients repeat a POST as a GET, and take it for done."""
    url = request.get_full_path(force_append_slash=True)
    return HttpResponsePermanentRedirect(url, preserve_request=True)


# Tried in order, so the busiest come first. A router would sort them by viewset.
urlpatterns = [
    path("v1/posts/<id:id>/like/", LikeViewSet.as_view(SWITCH), name="like"),
    path("v1/views/", ViewViewSet.as_view(CREATE), name="views"),
    path("v1/posts/", PostViewSet.as_view(LIST | CREATE), name="posts"),
    path("v1/counts/", CountViewSet.as_view(LIST), name="counts"),
    path("v1/posts/<id:id>/", PostViewSet.as_view(ITEM), name="post"),
    path("v1/following/", OwnListViewSet.as_view({"get": "following"}), name="following"),
    path("v1/trending/", RankedListViewSet.as_view({"get": "trending"}), name="trending"),
    path("v1/search/", RankedListViewSet.as_view({"get": "search"}), name="search"),
    path("v1/events/", EventViewSet.as_view(CREATE), name="events"),
    path("v1/liked/", OwnListViewSet.as_view({"get": "liked"}), name="liked"),
    path("v1/posts/<id:id>/likes/", InsightViewSet.as_view({"get": "likes"}), name="likers"),
    path("v1/posts/<id:id>/stats/", InsightViewSet.as_view({"get": "stats"}), name="stats"),
    path("v1/posts/<id:id>/report/", PostViewSet.as_view({"post": "report"}), name="report"),
    path("v1/users/<username:username>/follow/", FollowViewSet.as_view(SWITCH), name="follow"),
    re_path(r"^v1/.*[^/]\Z", add_slash),
    path("schema/", schema.serve, name="schema"),
    path("docs/", TemplateView.as_view(template_name="api/docs.html"), name="docs"),
]
