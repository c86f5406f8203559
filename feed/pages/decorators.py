"""What page views share: who is asking, how often they may, and what a refusal looks like."""

import functools
from collections.abc import Callable
from typing import Any, cast

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponseBase, HttpResponseNotAllowed
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from engagement.likes import AccountInactive
from engagement.visibility import PostUnavailable
from feed.http import errors, ratelimits
from feed.models import User
from feed.pages import csrf

View = Callable[..., HttpResponseBase]


def page(view: View) -> View:
    """Turn the refusals of the functions that a view calls into pages."""

    @functools.wraps(view)
    def handled(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        try:
            return view(request, **arguments)
        except PostUnavailable:
            raise Http404 from None
        except AccountInactive:
            raise PermissionDenied("This account is no longer active.") from None
        except ValidationError as error:
            return errors.invalid(request, error)
        except ratelimits.RateLimited as error:
            return errors.too_many_requests(request, error)

    return handled


def explain_wrong_method(view: View) -> View:
    """Django's 405 has no body, so opening a button's address would show a blank page."""

    @functools.wraps(view)
    def explained(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        response = view(request, **arguments)
        if isinstance(response, HttpResponseNotAllowed):
            context = {
                "status": response.status_code,
                "heading": "That did not work",
                "message": "This address does not work that way. Go back and use its button.",
            }
            response.content = render_to_string("error.html", context, request)
        return response

    return explained


def hide_after_sign_out(view: View) -> View:
    """Keep Back from showing a member's page once they have signed out.

    site.js sees to that, and sets a cookie to say so. Other browsers are told to store nothing,
    which is the second choice because Back then loads a list again and loses the reader's place.
    """

    @functools.wraps(view)
    def marked(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        response = view(request, **arguments)
        if settings.SESSION_COOKIE_NAME in request.COOKIES and "script" not in request.COOKIES:
            response["Cache-Control"] = "private, no-store"
        return response

    return marked


def allow_stale_token(view: View) -> View:
    """For a form that should still work after signing in or out in another tab."""

    @functools.wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if not csrf.is_trusted(request):
            return errors.csrf_failure(request)
        return view(request, **arguments)

    return csrf_exempt(checked)


def read_page(view: View) -> View:
    return require_safe(page(view))


def members_page(view: View) -> View:
    """A `read_page` that sends a guest to sign in."""
    return require_safe(login_required(page(view)))


def form_page(view: View) -> View:
    return require_http_methods(["GET", "HEAD", "POST"])(page(view))


def button(scope: str, *, for_guest: View | None = None) -> Callable[[View], View]:
    """A write with no page of its own. A guest gets `for_guest`, or else the sign-in page."""

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def pressed(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            if request.user.is_authenticated and csrf.is_trusted(request):
                spend(request, scope)
                return view(request, **arguments)
            if request.user.is_authenticated or csrf.is_cross_site(request):
                return errors.csrf_failure(request)
            if for_guest:
                return for_guest(request, **arguments)
            return redirect_to_login(next_url(request))

        return csrf_exempt(require_POST(page(pressed)))

    return decorate


def spend(request: HttpRequest, scope: str) -> None:
    ratelimits.spend(request, scope, account=request.user.pk)


def member(request: HttpRequest) -> User:
    """The account, in a view that guests cannot reach."""
    return cast(User, request.user)


def submitted(request: HttpRequest) -> Any:
    """The data to bind a form to: none unless it was sent."""
    return request.POST if request.method == "POST" else None


def wanted(request: HttpRequest, state: str) -> bool:
    """A button names the state that it wants, so pressing it twice does no harm."""
    if (value := request.POST.get(state)) not in ("true", "false"):
        raise ValidationError(f"Send “{state}” as true or false.")
    return value == "true"


def next_url(request: HttpRequest, default: str = "/") -> str:
    """Where the request asks to go on to, if that is on this site."""
    url = request.POST.get("next") or request.GET.get("next", "")
    local = url.startswith("/") and url_has_allowed_host_and_scheme(url, allowed_hosts=None)
    return url if local else default
