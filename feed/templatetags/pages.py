"""The parts that the site's pages share."""

from urllib.parse import quote

from django import template
from django.conf import settings
from django.middleware.csrf import get_token
from django.utils.safestring import SafeString

from feed.pages import stencils
from feed.posts import text

register = template.Library()
register.filter(text.paragraphs)
register.filter(text.headline)
register.simple_tag(stencils.url, name="link")

# From these pages, signing in leads on to where the reader was going, not back to them.
ENTRANCES = ("/login/", "/signup/", "/reset/")


@register.simple_tag
def assets() -> SafeString:
    return stencils.fill("parts/assets.html", {"site_name": settings.SITE_NAME})


@register.simple_tag(takes_context=True)
def masthead(context: template.Context) -> SafeString:
    """The navigation, and the one form that every button on the page submits.

    Without a request, as on an error page, it knows of no reader and needs no database.
    """
    values: dict[str, object] = {"site_name": settings.SITE_NAME}
    reader = None
    if request := getattr(context, "request", None):
        user, here = request.user, request.get_full_path()
        if user.is_authenticated:
            reader = "staff" if user.is_staff else "member"
            values |= {
                "username": user.username,
                "profile_url": stencils.url("profile", user.username),
                "token": get_token(request),
                "here": here,
            }
        else:
            reader = "guest"
            if here.startswith(ENTRANCES):
                here = context.get("next") or "/"
            values |= {"here": here, "quoted_here": quote(here)}
    return stencils.fill(
        "parts/masthead.html",
        values,
        reader=reader,
        section=context.get("section"),
        signup_open=settings.SIGNUP_OPEN,
    )


@register.simple_tag
def icon(name: str) -> SafeString:
    return stencils.fill("parts/icon.html", {"name": name})


@register.simple_tag
def avatar(username: str, display_name: str) -> SafeString:
    return stencils.fill("parts/avatar.html", text.avatar(username, display_name))


@register.simple_tag
def footer() -> SafeString:
    return stencils.fill("parts/footer.html", {})
