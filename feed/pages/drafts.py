"""Keeping what a member typed when their form cannot be saved.

If the sign-in or the CSRF token has expired, the text waits in the session as a draft, and the form
opens with it afterwards. If the form cannot be shown again, a page gives the text back.
"""

import functools
import hashlib
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core import signing
from django.core.exceptions import BadRequest, PermissionDenied, SuspiciousOperation
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.http.multipartparser import MultiPartParserError
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.views.decorators.csrf import csrf_exempt

from engagement.likes import AccountInactive
from engagement.visibility import PostUnavailable
from feed.http import errors, ratelimits
from feed.models import MAX_BODY
from feed.pages import csrf, decorators
from feed.pages.decorators import View

MAX_DRAFTS = 5
MAX_CHARACTERS = 4 * MAX_BODY
SALT = "form key"
# The status and the reason to give. Without a reason here, the error has its own.
REFUSALS: dict[type[Exception], tuple[int, str]] = {
    PostUnavailable: (404, "The post has been deleted or hidden."),
    AccountInactive: (403, "This account is no longer active."),
    PermissionDenied: (403, ""),
    ratelimits.RateLimited: (429, ""),
}


def form_key(user_id: int) -> str:
    """For a hidden field. It tells one showing of a form from another, and whom it was shown to."""
    return signing.dumps([user_id, secrets.token_urlsafe(12)], salt=SALT)


def request_key(request: HttpRequest, *values: str) -> str | None:
    """The same whenever one form is sent with these values. None if it has no form key."""
    if key := request.POST.get("form_key"):
        return hashlib.sha256("\0".join([key, *values]).encode()).hexdigest()
    return None


def restored(request: HttpRequest) -> dict[str, str]:
    """The fields of the reader's draft at this address, to lay over a form's initial values."""
    return _own(request).get(request.get_full_path(), {})


def latest_url(request: HttpRequest) -> str | None:
    return next(reversed(_own(request)), None)


def form_page(form: type[forms.Form]) -> Callable[[View], View]:
    """A members' page with this form. It stands in for `login_required` and the CSRF check."""
    fields = {
        name: field
        for name, field in form.base_fields.items()
        if not isinstance(field.widget, forms.PasswordInput)
    }

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def kept(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            # Before the body is read: if the database is away, `give_back` must still be able to.
            signed_in, sent = request.user.is_authenticated, request.method == "POST"
            source = request.POST if sent else restored(request)
            typed = {name: source[name] for name in fields if name in source}
            try:
                if sent and not (signed_in and csrf.has_token(request)):
                    return _put_aside(request, form, typed)
                if not signed_in:
                    return redirect_to_login(request.get_full_path())
                if sent:
                    _discard(request)
                elif typed:
                    messages.info(request, "This has not been sent yet.")
                return view(request, **arguments)
            except tuple(REFUSALS) as error:
                if not (texts := labelled(fields, typed)):
                    raise
                status, reason = REFUSALS[type(error)]
                context = {"reason": reason or str(error), "texts": texts}
                return render(request, "unsaved.html", context, status=status)

        kept.give_back = functools.partial(_give_back, form, fields)  # type: ignore[attr-defined]
        return csrf_exempt(decorators.form_page(kept))

    return decorate


def labelled(fields: Mapping[str, forms.Field], values: Mapping[str, str]) -> list[tuple[str, str]]:
    """The label and the text of each text field that has any."""
    return [
        (str(field.label or name.capitalize()).removesuffix(" (optional)"), values[name])
        for name, field in fields.items()
        if values.get(name) and isinstance(field, forms.CharField) and not field.widget.is_hidden
    ]


def _give_back(
    form: type[forms.Form],
    fields: Mapping[str, forms.Field],
    request: HttpRequest,
    status: int,
    reason: str,
) -> HttpResponse | None:
    """For `feed.http.errors`, when the site cannot take a form just now. It needs no database."""
    if request.method != "POST" or csrf.is_cross_site(request):
        return None
    with suppress(AttributeError):  # The body has been read already.
        request.upload_handlers = []
    try:
        sent = request.POST.dict()
    except (SuspiciousOperation, BadRequest, MultiPartParserError, OSError):
        return None
    names = [*fields, "csrfmiddlewaretoken", "form_key", "preview", "again"]
    again = {name: sent[name] for name in names if name in sent}
    if not any(again.get(name) for name in fields):
        return None
    context = {
        "reason": reason,
        "texts": labelled(fields, sent),
        # A password is never written into a page, so its form cannot be sent again from there.
        "again": again if len(fields) == len(form.base_fields) else None,
        "takes_files": hasattr(form, "keep_files"),
    }
    return HttpResponse(render_to_string("unsaved.html", context), status=status)


def _put_aside(
    request: HttpRequest, form: type[forms.Form], typed: dict[str, str]
) -> HttpResponseBase:
    """Store a draft, and send the reader back to the form, by way of signing in if need be."""
    if csrf.is_cross_site(request):
        return errors.csrf_failure(request)
    signed_in = request.user.is_authenticated
    try:
        owner, name = signing.loads(request.POST.get("form_key", ""), salt=SALT)
    except signing.BadSignature:
        return errors.csrf_failure(request) if signed_in else redirect_to_login(request.path)
    ratelimits.spend(request, "write", account=owner)
    if signed_in and hasattr(form, "keep_files"):
        typed |= form.keep_files(request)
    address = f"{request.path}?draft={name}"
    draft = {
        "owner": request.user.pk or owner,
        "fields": {field: text[:MAX_CHARACTERS] for field, text in typed.items()},
    }
    held = request.session.get("drafts", {}) | {address: draft}
    request.session["drafts"] = dict(list(held.items())[-MAX_DRAFTS:])
    if signed_in:
        return redirect(address)
    messages.info(request, "You were signed out. Sign in to get back to what you typed.")
    return redirect_to_login(address)


def _discard(request: HttpRequest) -> None:
    if request.session.get("drafts", {}).pop(request.get_full_path(), None):
        request.session.modified = True


def _own(request: HttpRequest) -> dict[str, dict[str, str]]:
    """By address. Whoever else signs in on this browser does not see them."""
    held = request.session.get("drafts", {}).items()
    return {url: draft["fields"] for url, draft in held if draft["owner"] == request.user.pk}
