"""An account's own settings. Each form that checks the password shares sign-in's rate limit."""

import logging
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from feed import conflicts, deletion
from feed.accounts import accounts, tokens
from feed.http import downloads, links
from feed.importer import archives
from feed.joining import emails, names
from feed.models import ApiToken, User
from feed.pages import decorators, drafts, forms

logger = logging.getLogger(__name__)


def _settings_page(
    form: type[forms.Form], scope: str
) -> Callable[[decorators.View], decorators.View]:
    """A private form whose every submission is counted against this rate limit."""

    def decorate(view: decorators.View) -> decorators.View:
        def counted(request: HttpRequest) -> HttpResponseBase:
            if request.method == "POST":
                decorators.spend(request, scope)
            return view(request, decorators.member(request))

        return never_cache(sensitive_post_parameters()(drafts.form_page(form)(counted)))

    return decorate


@_settings_page(forms.ProfileForm, "write")
def profile(request: HttpRequest, user: User) -> HttpResponse:
    stored = {"display_name": user.display_name, "bio": user.bio}
    initial = {**stored, "based_on": conflicts.version(stored), **drafts.restored(request)}
    form = forms.ProfileForm(decorators.submitted(request), initial=initial)
    if form.is_valid():
        try:
            names.check_display_name(form.cleaned_data["display_name"], user=user)
            accounts.update_profile(user_id=user.pk, **form.cleaned_data)
        except conflicts.EditConflict as conflict:
            form.show_conflict(conflict)
            return _show(request, "settings", form, status=409)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            messages.success(request, "Your profile is saved.")
            return redirect(user)
    return _show(request, "settings", form)


@_settings_page(forms.EmailForm, "sign_in")
def email(request: HttpRequest, user: User) -> HttpResponse:
    pending = emails.pending(user.pk) if settings.MAIL_ENABLED else ""
    initial = {"email": pending or user.email} | drafts.restored(request)
    form = forms.EmailForm(user, decorators.submitted(request), initial=initial)
    if form.is_valid():
        try:
            change_email(request, form.cleaned_data["email"])
        except ValidationError as error:
            form.add_error(None, error)
        else:
            return redirect("email")
    return _show(request, "email", form, pending=pending, mail_enabled=settings.MAIL_ENABLED)


def change_email(request: HttpRequest, address: str) -> None:
    user, origin = decorators.member(request), links.origin(request)
    if emails.change(user=user, address=address, origin=origin):
        messages.success(request, f"We have sent a link to {address}. Open it to verify it.")
    else:
        messages.success(request, f"Your email address is {'saved' if address else 'removed'}.")


@decorators.button("write")
def send_verification(request: HttpRequest) -> HttpResponse:
    user = decorators.member(request)
    try:
        if address := emails.pending(user.pk) or user.email:
            change_email(request, address)
    except ValidationError as error:
        messages.error(request, error.message)
    return redirect("email")


@decorators.button("write")
def cancel_verification(request: HttpRequest) -> HttpResponse:
    emails.cancel(decorators.member(request).pk)
    messages.success(request, "No address is waiting to be verified.")
    return redirect("email")


@_settings_page(forms.ChangePasswordForm, "sign_in")
def password(request: HttpRequest, user: User) -> HttpResponse:
    form = forms.ChangePasswordForm(user, decorators.submitted(request))
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        done = "Your password is changed, and other devices are signed out."
        messages.success(request, done + form.about_tokens())
        return redirect("password_change")
    return _show(request, "password_change", form)


@_settings_page(forms.TokenForm, "sign_in")
def api_tokens(request: HttpRequest, user: User) -> HttpResponse:
    form = forms.TokenForm(user, decorators.submitted(request), initial=drafts.restored(request))
    held, issued = ApiToken.objects.filter(user_id=user.pk).order_by("-pk"), None
    if form.is_valid():
        try:
            # Shown in this answer, not after a redirect, so that it is never stored.
            issued = _issue_once(request, user, form.cleaned_data["name"])
            form = forms.TokenForm(user)
        except ValidationError as error:
            form.add_error(None, error)
    return _show(request, "tokens", form, tokens=held, issued=issued)


def _issue_once(request: HttpRequest, user: User, name: str) -> str:
    # Back may load the form again, with a new key, so the name is checked too.
    if not ApiToken.objects.filter(user_id=user.pk, name=name).exists():
        key = drafts.request_key(request, name)
        if token := tokens.issue_own(user_id=user.pk, name=name, key=key):
            return token
    raise ValidationError(
        "You have already made a token with this name, and a token is shown only once."
        " If you did not copy it, revoke it and make another."
    )


@decorators.button("write")
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    tokens.revoke(user_id=decorators.member(request).pk, token_id=token_id)
    messages.success(request, "That token no longer works.")
    return redirect("tokens")


@_settings_page(forms.Form, "download")
def download(request: HttpRequest, user: User) -> HttpResponseBase:
    form = forms.Form(decorators.submitted(request))
    if not form.is_valid():
        return _show(request, "download", form)
    chunks = archives.chunks(user, origin=links.origin(request))
    try:
        name = f"{user.username}-{timezone.now():%Y-%m-%d}.zip"
        return downloads.respond(chunks, name=name, kind="application/zip")
    except ValidationError as error:
        form.add_error(None, error)
    except OSError as error:
        logger.error("An image could not be read: %s", error)
        form.add_error(None, "The site cannot read its images just now. Try again shortly.")
    return _show(request, "download", form, status=503)


@_settings_page(forms.ConfirmedForm, "sign_in")
def delete_account(request: HttpRequest, user: User) -> HttpResponse:
    form = forms.ConfirmedForm(user, decorators.submitted(request))
    if form.is_valid():
        try:
            deletion.delete_account(user_id=user.pk)
        except ValidationError as refusal:
            form.add_error(None, refusal)
        else:
            auth.logout(request)
            messages.success(request, "Your account is deleted.")
            return redirect("latest")
    return _show(request, "delete_account", form)


def _show(
    request: HttpRequest, tab: str, form: forms.Form, status: int = 200, **context: Any
) -> HttpResponse:
    context |= {"form": form, "tab": tab}
    return render(request, f"settings/{tab}.html", context, status=status)


urlpatterns = [
    path("settings/", profile, name="settings"),
    path("settings/email/", email, name="email"),
    path("settings/email/send/", send_verification, name="send_verification"),
    path("settings/email/cancel/", cancel_verification, name="cancel_verification"),
    path("settings/password/", password, name="password_change"),
    path("settings/tokens/", api_tokens, name="tokens"),
    path("settings/tokens/<id:token_id>/revoke/", revoke_token, name="revoke_token"),
    path("settings/download/", download, name="download"),
    path("settings/delete/", delete_account, name="delete_account"),
]
