"""The owner's pages, and the way to a profile from the community's old site."""

import functools
import re

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, re_path
from django.views.decorators.http import require_safe

from feed.models import Post, User
from feed.posts import rendering
from feed.site import current
from feed.site.models import PAGES


@require_safe
def page(request: HttpRequest, name: str) -> HttpResponse:
    if not (text := getattr(current.site(), name)):
        raise Http404
    return render(request, "site/page.html", {"title": PAGES[name], "html": _html(text)})


@functools.lru_cache(maxsize=len(PAGES))
def _html(text: str) -> str:
    html = rendering.render(title="", body=text, format=Post.Format.MARKDOWN, author_id=None).html
    # A post's headings start below its card's title. Here the largest follow the page's h1.
    top = min(map(int, re.findall("<h([3-6])", html)), default=2)
    return re.sub("(</?h)([3-6])", lambda tag: f"{tag[1]}{int(tag[2]) - top + 2}", html)


@require_safe
def imported_user(request: HttpRequest, source: str, external_id: str) -> HttpResponse:
    user = get_object_or_404(
        User, source=source, external_id=external_id, is_active=True, unlisted=False
    )
    return redirect(user, permanent=True)


urlpatterns = [
    *(path(f"{name}/", page, {"name": name}, name=name) for name in PAGES),
    re_path(
        r"^from/(?P<source>[^/\x00]+)/users/(?P<external_id>[^\x00]+)/$",
        imported_user,
        name="imported_user",
    ),
]
