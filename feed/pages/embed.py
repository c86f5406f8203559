"""The script that other sites load, and the demo's blog that shows it."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.cache import get_conditional_response
from django.views.decorators.http import require_safe

from feed.demo import blog
from feed.http import links
from feed.sources import script, sources

HEADERS = {
    # Its address is pasted into other sites and cannot change, so an upgrade takes an hour.
    "Cache-Control": "public, max-age=3600",
    "Vary": "Accept-Encoding",
    "Access-Control-Allow-Origin": "*",
    "Cross-Origin-Resource-Policy": "cross-origin",
}


@require_safe
def serve(request: HttpRequest) -> HttpResponse:
    built = script.build(links.origin(request))
    headers, body = HEADERS | {"ETag": built.etag}, built.plain
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        headers, body = headers | {"Content-Encoding": "gzip"}, built.gzipped
    response = HttpResponse(body, "text/javascript; charset=utf-8", headers=headers)
    return get_conditional_response(request, etag=built.etag, response=response) or response


@require_safe
def demo_blog(request: HttpRequest) -> HttpResponse:
    if not sources.find(blog.SOURCE):
        raise Http404
    return render(None, "demo/blog.html", {"source": blog.SOURCE, "entries": blog.ENTRIES})


urlpatterns = [path("embed.js", serve, name="embed"), path("demo/blog/", demo_blog, name="blog")]
