"""Keeping an admin form that was posted after its sign-in ended, until its moderator is back.

Each form carries a signed key that names the account that it was made for. Only such a form is
kept, so a stranger can neither fill the session table nor put a form before a moderator.
"""

import secrets
from typing import NamedTuple

from django.contrib import admin
from django.core import signing
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from feed.http import errors

SESSION_KEY = "unsent_admin_forms"
MAX_KEPT = 5
SHOWN = ("title", "body", "display_name", "bio", "username", "email", "name", "reason", "message")


class FormKey(NamedTuple):
    user_id: int
    form_id: str


def new_key(user_id: int | None) -> str:
    return signing.dumps([user_id, secrets.token_hex(16)], salt=__name__)


def key_of(request: HttpRequest) -> FormKey | None:
    """The posted form's key, if this site made it."""
    try:
        return FormKey(*signing.loads(request.POST.get("form_key", ""), salt=__name__))
    except signing.BadSignature:
        return None


def keep(request: HttpRequest) -> HttpResponse | None:
    """Store the posted form, without its passwords, and redirect to the page that sends it again.

    Returns None for anything but an admin form.
    """
    if not (key := key_of(request)):
        return None
    fields = [
        (name, value)
        for name, values in request.POST.lists()
        if not name.startswith(("csrf", "password"))
        for value in values
    ]
    form = {"user_id": key.user_id, "path": request.get_full_path(), "fields": fields}
    kept = request.session.get(SESSION_KEY, {}) | {key.form_id: form}
    request.session[SESSION_KEY] = dict(list(kept.items())[-MAX_KEPT:])
    return redirect("admin:unsent", key.form_id)


def forget(request: HttpRequest) -> None:
    """Drop the kept copy of the form that is being posted."""
    key, kept = key_of(request), request.session.get(SESSION_KEY, {})
    if key and kept.pop(key.form_id, None):
        request.session.modified = True


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in again in another tab changes the CSRF token under a form that is still open."""
    return keep(request) or errors.csrf_failure(request, reason)


def view(request: HttpRequest, form_id: str) -> HttpResponse:
    form = request.session.get(SESSION_KEY, {}).get(form_id)
    if not form:
        return redirect("admin:index")
    if form["user_id"] != request.user.pk:
        raise Http404
    context = {
        "title": "Not sent yet",
        "unsent": form,
        "typed": {
            name.replace("_", " ").capitalize(): value
            for name, value in form["fields"]
            if name in SHOWN and value
        },
    }
    template = "admin/moderation/unsent.html"
    return TemplateResponse(request, template, admin.site.each_context(request) | context)
