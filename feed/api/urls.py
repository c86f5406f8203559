from django.urls import path

from feed.api.counting import CountViewSet, EventViewSet, LikeViewSet, ViewViewSet
from feed.api.lists import OwnListViewSet
from feed.api.people import FollowViewSet
from feed.api.posts import InsightViewSet, PostViewSet

app_name = "api"

CREATE = {"post": "create"}
LIST = {"get": "list"}
SWITCH = {"post": "create", "delete": "destroy"}
ITEM = {"get": "retrieve", "patch": "partial_update", "delete": "destroy"}

# Tried in order, so the busiest come first. A router would sort them by viewset.
urlpatterns = [
    path("v1/posts/<id:id>/like/", LikeViewSet.as_view(SWITCH), name="like"),
    path("v1/views/", ViewViewSet.as_view(CREATE), name="views"),
    path("v1/posts/", PostViewSet.as_view(LIST | CREATE), name="posts"),
    path("v1/counts/", CountViewSet.as_view(LIST), name="counts"),
    path("v1/posts/<id:id>/", PostViewSet.as_view(ITEM), name="post"),
    path("v1/following/", OwnListViewSet.as_view({"get": "following"}), name="following"),
    path("v1/events/", EventViewSet.as_view(CREATE), name="events"),
    path("v1/liked/", OwnListViewSet.as_view({"get": "liked"}), name="liked"),
    path("v1/posts/<id:id>/likes/", InsightViewSet.as_view({"get": "likes"}), name="likers"),
    path("v1/posts/<id:id>/stats/", InsightViewSet.as_view({"get": "stats"}), name="stats"),
    path("v1/users/<username:username>/follow/", FollowViewSet.as_view(SWITCH), name="follow"),
]
