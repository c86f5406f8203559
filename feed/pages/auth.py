"""Signing up, in and out, and getting back in without the password."""

import unicodedata
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth import views
from django.contrib.auth.signals import user_logged_out
from django.core.exceptions import ValidationError
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from feed.accounts import accounts
from feed.counting.views import carry_over_sign_out
from feed.http import clients, ratelimits
from feed.pages import decorators, drafts, forms, intents


@never_cache
@sensitive_post_parameters()
@decorators.allow_stale_token
@decorators.form_page
def sign_up(request: HttpRequest) -> HttpResponse:
    onward = decorators.next_url(request)
    if request.user.is_authenticated:
        return HttpResponseRedirect(onward)
    if not settings.SIGNUP_OPEN:
        return render(request, "accounts/signup_closed.html", status=403)
    form = forms.SignUpForm(decorators.submitted(request))
    if form.is_bound:
        ratelimits.spend(request, "sign_up")
    if form.is_valid():
        try:
            user = accounts.create(**form.cleaned_data, signed_up=True)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            auth.login(request, user)
            messages.success(request, f"Welcome, {user.username}.")
            return _resume(request, HttpResponseRedirect(onward))
    return render(request, "accounts/signup.html", {"form": form, "next": onward})


class SignIn(views.LoginView):
    template_name = "accounts/login.html"
    form_class = forms.SignInForm

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        name = _typed(request, "username")
        # In this order, an address that is past its own limit spends no more of the name's.
        ratelimits.spend(request, "sign_in", account=f"{clients.network(request)} {name}")
        ratelimits.spend(request, "sign_in_name", account=name)
        return super().post(request, *args, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        return _resume(self.request, super().form_valid(form))


sign_in = decorators.allow_stale_token(decorators.page(SignIn.as_view()))


@require_POST
@decorators.allow_stale_token
def sign_out(request: HttpRequest) -> HttpResponse:
    user = request.user
    auth.logout(request)
    if user.is_authenticated:
        carry_over_sign_out(request, user)
    messages.success(request, "You are signed out.")
    return redirect("latest")


@receiver(user_logged_out)
def mark_sign_out(request: HttpRequest, **signal: Any) -> None:
    """site.js tells by the new token that a page which Back restores is from before a sign-out."""
    rotate_token(request)


class Reset(views.PasswordResetView):
    template_name = "accounts/reset.html"
    subject_template_name = "accounts/reset_subject.txt"
    email_template_name = "accounts/reset_email.txt"
    form_class = forms.ResetForm

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not settings.MAIL_ENABLED:
            return render(request, "accounts/reset_off.html")
        self.extra_email_context = {"site_name": settings.SITE_NAME}
        return super().dispatch(request, *args, **kwargs)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        ratelimits.spend(request, "password_reset", account=_typed(request, "email"))
        return super().post(request, *args, **kwargs)


class ChoosePassword(views.PasswordResetConfirmView):
    template_name = "accounts/reset_confirm.html"
    form_class = forms.NewPasswordForm
    post_reset_login = True

    def get_user(self, uidb64: str) -> Any:
        user = super().get_user(uidb64)
        return user if user and user.is_active else None

    def get_success_url(self) -> str:
        return drafts.latest_url(self.request) or intents.latest_url(self.request) or "/"

    def form_valid(self, form: Any) -> HttpResponse:
        ratelimits.spend(self.request, "sign_in", account=form.user.pk)
        response = super().form_valid(form)
        done = "Your new password is set, and you are signed in."
        messages.success(self.request, done + form.about_tokens())
        return _resume(self.request, response)


def _resume(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """What follows every way of signing in."""
    request.session.set_expiry(None)  # The session that a sign-out leaves is a short one.
    intents.carry_out(request, response)
    return response


def _typed(request: HttpRequest, field: str) -> str:
    """A name as its form will read it, so that respelling it earns no more tries."""
    return unicodedata.normalize("NFKC", request.POST.get(field, "").strip()[:254])
