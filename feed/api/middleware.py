"""Takes API requests that use no cookie straight to their viewset.

The middleware after this serves sessions, CSRF and messages. A request that stands
on a bearer token, or on nothing, has no use for any of them.
"""

import functools
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, ResolverMatch, resolve

View = Callable[[HttpRequest], HttpResponse]

PREFIX = "/api/v1/"
# Longer than any route, so that odd paths cannot fill the cache.
LONGEST_PATH = 100


def shortcut(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        path, meta = request.path_info, request.META
        if (
            path.startswith(PREFIX)
            and len(path) <= LONGEST_PATH
            and (not meta.get("HTTP_COOKIE") or meta.get("HTTP_AUTHORIZATION", "")[:7] == "Bearer ")
            and (match := _route(path))
        ):
            request.get_host()  # Refuses a foreign host, as CommonMiddleware would.
            request.resolver_match = match
            return match.func(request, *match.args, **match.kwargs)
        return get_response(request)

    return middleware


@functools.lru_cache(maxsize=2048)
def _route(path: str) -> ResolverMatch | None:
    try:
        return resolve(path)
    except Resolver404:
        return None
