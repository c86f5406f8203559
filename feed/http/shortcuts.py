"""Keeps middleware that answers early from skipping any that an operator has added."""

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.utils.module_loading import import_string

FOR_BROWSERS = {
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
}
STOCK = FOR_BROWSERS | {
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "feed.http.middleware.PolicyMiddleware",
    "feed.http.fairness.FairnessMiddleware",
    "feed.api.middleware.shortcut",
}
# Django calls these around the view, wherever their middleware stands in the list.
HOOKS = ("process_view", "process_exception", "process_template_response")


def check_place(middleware: str, *, may_skip: set[str]) -> None:
    """Raise `MiddlewareNotUsed` if answering from this place would skip anything else."""
    place = settings.MIDDLEWARE.index(middleware)
    outer, inner = settings.MIDDLEWARE[:place], settings.MIDDLEWARE[place + 1 :]
    hooked = any(hasattr(import_string(name), hook) for name in outer for hook in HOOKS)
    if hooked or not may_skip.issuperset(inner):
        raise MiddlewareNotUsed
