from django.urls import path, re_path
from django.views.generic import TemplateView

from feed.pages import (
    atom,
    auth,
    branding,
    compose,
    decorators,
    embed,
    images,
    lists,
    notifications,
    people,
    posts,
    search,
    settings,
    site,
    sitemap,
    stats,
    threads,
)


def _template(name: str, content_type: str | None = None) -> decorators.View:
    return TemplateView.as_view(template_name=name, content_type=content_type)


# Patterns are tried in order, so the busiest come first.
urlpatterns = [
    path("", lists.latest, name="latest"),
    path("posts/<id:post_id>/", threads.post, name="post"),
    *images.urlpatterns,
    path("following/", lists.following, name="following"),
    path("trending/", lists.trending, name="trending"),
    path("for-you/", lists.for_you, name="for_you"),
    path("top/", lists.top, name="top"),
    path("search/", search.search, name="search"),
    *people.urlpatterns,
    path("tags/<str:tag>/", lists.tagged, name="tag"),
    path("liked/", lists.liked, name="liked"),
    *compose.urlpatterns,
    path("posts/<id:post_id>/like/", posts.like, name="like"),
    path("posts/<id:post_id>/delete/", posts.delete, name="delete_post"),
    path("posts/<id:post_id>/report/", posts.report, name="report_post"),
    path("posts/<id:post_id>/stats/", stats.post, name="post_stats"),
    path("stats/", stats.author, name="stats"),
    path("posts/<id:post_id>/likes/", posts.liked_by, name="post_likes"),
    re_path(
        r"^from/(?P<source>[^/\x00]+)/posts/(?P<external_id>[^\x00]+)/$",
        posts.imported_post,
        name="imported_post",
    ),
    *notifications.urlpatterns,
    path("feed.atom", atom.Posts(), name="atom"),
    path("users/<username:username>/feed.atom", atom.Posts(), name="profile_atom"),
    path("tags/<str:tag>/feed.atom", atom.Posts(), name="tag_atom"),
    *auth.urlpatterns,
    *settings.urlpatterns,
    path("how-we-count/", _template("counting.html"), name="counting"),
    *site.urlpatterns,
    path("robots.txt", _template("robots.txt", "text/plain; charset=utf-8")),
]
for pattern in urlpatterns:
    pattern.callback = decorators.hide_after_sign_out(
        decorators.explain_wrong_method(pattern.callback)
    )
# These are the same for every reader, so signing out need not hide them.
urlpatterns += [*branding.urlpatterns, *embed.urlpatterns, *sitemap.urlpatterns]
