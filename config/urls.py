from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("api/", include("feed.api.urls")),
    path("", include("feed.pages.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "feed.errors.bad_request"
handler403 = "feed.errors.forbidden"
handler404 = "feed.errors.not_found"
handler500 = "config.errors.server_error"
