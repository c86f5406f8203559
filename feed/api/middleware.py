"""Takes API requests past the middleware that only serves pages. DRF makes its own CSRF check.

If an operator adds middleware that this would skip, it takes itself out instead.
"""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponse

from feed.http import routes, shortcuts

View = Callable[[HttpRequest], HttpResponse]

PREFIX = "/api/v1/"


def shortcut(get_response: View) -> View:
    shortcuts.check_place(f"{__name__}.shortcut", may_skip=shortcuts.FOR_BROWSERS)
    with_session: Any = SessionMiddleware(AuthenticationMiddleware(_call_view))

    def middleware(request: HttpRequest) -> HttpResponse:
        path, meta = request.path_info, request.META
        if not (path.startswith(PREFIX) and (match := routes.resolve(path))):
            return get_response(request)
        request.get_host()  # Refuses an unknown one, as CommonMiddleware would.
        request.resolver_match = match
        if meta.get("HTTP_COOKIE") and meta.get("HTTP_AUTHORIZATION", "")[:7] != "Bearer ":
            return with_session(request)
        return _call_view(request)

    return middleware


def _call_view(request: Any) -> HttpResponse:
    match = request.resolver_match
    response = match.func(request, *match.args, **match.kwargs)
    return response.render() if hasattr(response, "render") else response
