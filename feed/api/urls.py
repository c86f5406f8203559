from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import TemplateView
from rest_framework.routers import Route, SimpleRouter

from feed.api import (
    counting,
    embed,
    images,
    lists,
    notifications,
    people,
    posts,
    schema,
    search,
    sources,
    stats,
)

app_name = "api"


class Router(SimpleRouter):
    """Names a route "posts" or "like", not "post-list" or "post-like". /metrics shows the names."""

    routes = [
        route._replace(name="{basename}" if isinstance(route, Route) else "{url_name}")
        for route in SimpleRouter.routes
    ]


# Routes are tried in order, so the busiest come first.
router = Router(use_regex_path=False)
router.register("posts", counting.LikeViewSet, basename="like")
router.register("views", counting.ViewViewSet, basename="views")
router.register("counts", counting.CountViewSet, basename="counts")
router.register("sources/<str:name>", embed.ItemCountViewSet, basename="item_counts")
router.register("sources/<str:name>", embed.ItemViewViewSet, basename="item_views")
router.register("sources/<str:name>", embed.ItemLikeViewSet, basename="item_like")
router.register("posts", posts.PostListViewSet, basename="posts")
router.register("posts", posts.PostViewSet, basename="post")
router.register("", lists.ListViewSet, basename="list")
router.register("posts", lists.RelatedViewSet, basename="related")
router.register("", search.SearchViewSet, basename="search")
router.register("events", counting.EventViewSet, basename="events")
router.register("sources/<str:name>", sources.SourceViewSet, basename="source")
router.register("images", images.ImageViewSet, basename="images")
router.register("notifications", notifications.NotificationViewSet, basename="notifications")
router.register("users", people.UserViewSet, basename="user")
router.register("", stats.StatsViewSet, basename="stats")
router.register("", people.OwnPeopleViewSet, basename="people")


@csrf_exempt
def add_slash(request: HttpRequest) -> HttpResponse:
    """A 308. After Django's own 301, clients repeat a POST as a GET, and take it for done."""
    url = request.get_full_path(force_append_slash=True)
    return HttpResponsePermanentRedirect(url, preserve_request=True)


urlpatterns = [
    path("v1/", include(router.urls)),
    re_path(r"^v1/.*[^/]\Z", add_slash),
    path("schema/", schema.serve, name="schema"),
    path("docs/", TemplateView.as_view(template_name="api/docs.html"), name="docs"),
]
