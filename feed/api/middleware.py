"""Takes API requests that use no cookie past the middleware that only serves browsers.

If an operator adds middleware that this would skip, it takes itself out instead.
"""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from feed.http import routes, shortcuts

View = Callable[[HttpRequest], HttpResponse]

PREFIX = "/api/v1/"


def shortcut(get_response: View) -> View:
    shortcuts.check_place(f"{__name__}.shortcut", may_skip=shortcuts.FOR_BROWSERS)

    def middleware(request: HttpRequest) -> HttpResponse:
        path, meta = request.path_info, request.META
        if (
            path.startswith(PREFIX)
            and (not meta.get("HTTP_COOKIE") or meta.get("HTTP_AUTHORIZATION", "")[:7] == "Bearer ")
            and (match := routes.resolve(path))
        ):
            request.get_host()  # Refuses an unknown one, as CommonMiddleware would.
            request.resolver_match = match
            response = match.func(request, *match.args, **match.kwargs)
            return response.render() if hasattr(response, "render") else response
        return get_response(request)

    return middleware
