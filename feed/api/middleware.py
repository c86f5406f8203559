"""Takes API requests that use no cookie past the middleware that only serves browsers.

If an operator adds middleware that this would skip, it takes itself out instead.
"""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse
from django.utils.module_loading import import_string

from feed.http import routes

View = Callable[[HttpRequest], HttpResponse]

PREFIX = "/api/v1/"
SKIPPABLE = {
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
}
# Django calls these around the view, wherever their middleware stands in the list.
HOOKS = ("process_view", "process_exception", "process_template_response")


def shortcut(get_response: View) -> View:
    place = settings.MIDDLEWARE.index(f"{__name__}.shortcut")
    outer, inner = settings.MIDDLEWARE[:place], settings.MIDDLEWARE[place + 1 :]
    hooked = any(hasattr(import_string(name), hook) for name in outer for hook in HOOKS)
    if hooked or not SKIPPABLE.issuperset(inner):
        raise MiddlewareNotUsed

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
