from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("api/", include("feed.api.urls")),
    path("", include("feed.pages.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "feed.http.errors.bad_request"
handler403 = "feed.http.errors.forbidden"
handler404 = "feed.http.errors.not_found"
handler500 = "config.ops.errors.server_error"
