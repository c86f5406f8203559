"""The logo and the accent's stylesheet. A change gives each a new address, so caches keep them."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.templatetags.static import static
from django.urls import path, re_path
from django.views.decorators.http import require_safe

from feed.images import files
from feed.images.models import Image
from feed.pages import images
from feed.site import colours, current

KEEP = {"Cache-Control": f"public, max-age={30 * 24 * 3600}, immutable"}


@require_safe
def accent(request: HttpRequest, digits: str) -> HttpResponse:
    return HttpResponse(colours.stylesheet(f"#{digits}"), "text/css", headers=KEEP)


@require_safe
def logo(request: HttpRequest, key: str) -> HttpResponse:
    image = current.site().logo
    if not image or image.key != key:
        # Another process may have heard of a new logo first.
        image = get_object_or_404(Image, key=key, owner=None)
    try:
        return HttpResponse(files.read(image.stem, thumbnail=True), "image/webp", headers=KEEP)
    except OSError as error:
        return images.unreadable(error)


def favicon(request: HttpRequest) -> HttpResponse:
    image = current.site().logo
    return redirect("logo", image.key) if image else redirect(static("feed/favicon.svg"))


urlpatterns = [
    re_path(r"^site/accent-(?P<digits>[0-9a-fA-F]{6})\.css\Z", accent, name="accent"),
    re_path(r"^site/logo-(?P<key>[0-9a-f]{32})\.webp\Z", logo, name="logo"),
    path("favicon.ico", favicon, name="favicon"),
]
