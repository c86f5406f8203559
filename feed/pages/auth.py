"""Signing up, in and out, and getting back in without the password."""

import functools
import unicodedata
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth import views
from django.contrib.auth.signals import user_logged_out
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import transaction
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST
from django.views.generic import TemplateView

from feed.accounts import accounts
from feed.counting.views import carry_over_sign_out
from feed.http import clients, errors, links, ratelimits
from feed.joining import emails, passwords, signups
from feed.moderation import notices
from feed.pages import csrf, decorators, drafts, forms, intents
from feed.site import current

INVITATION_COOKIE = "invitation"
# Where Django's reset view keeps the token of the link that was opened.
OPENED_LINK: str = views.INTERNAL_RESET_SESSION_TOKEN


def _for_guests(view: decorators.View) -> decorators.View:
    """A member is sent on. An expired form is shown again, since signing in has no text to lose."""

    @functools.wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        sent, trusted = request.method == "POST", csrf.is_trusted(request)
        if sent and trusted:
            return view(request, **arguments)
        if sent and csrf.is_cross_site(request):
            return errors.csrf_failure(request)
        if request.user.is_authenticated:
            return HttpResponseRedirect(decorators.next_url(request))
        if sent:
            messages.error(request, "The form had expired, or cookies are blocked. Try again.")
            return HttpResponseRedirect(request.get_full_path())
        return view(request, **arguments)

    return csrf_exempt(never_cache(sensitive_post_parameters()(decorators.form_page(checked))))


@_for_guests
def sign_up(request: HttpRequest, code: str = "") -> HttpResponse:
    """A cookie keeps an invitation, so that its visitor can look around and then press Join."""
    response = _sign_up(request, code or request.COOKIES.get(INVITATION_COOKIE, ""))
    if request.user.is_authenticated:
        response.delete_cookie(INVITATION_COOKIE, path=reverse("signup"))
    elif code and response.status_code == 200:
        options: Any = {"secure": request.is_secure(), "httponly": True, "samesite": "Lax"}
        response.set_cookie(INVITATION_COOKIE, code, path=reverse("signup"), **options)
    return response


def _sign_up(request: HttpRequest, code: str) -> HttpResponse:
    onward = decorators.next_url(request)
    if request.user.is_authenticated:
        return HttpResponseRedirect(onward)
    form = forms.SignUpForm(decorators.submitted(request))
    try:
        signups.check(code)
        if form.is_bound:
            ratelimits.spend(request, "sign_up")
        if form.is_valid():
            user = signups.sign_up(**form.cleaned_data, code=code, origin=links.origin(request))
            auth.login(request, user)
            more = " Open the link that we mailed you to verify your address."
            messages.success(request, f"Welcome, {user}.{more if emails.pending(user.pk) else ''}")
            return _resume(request, HttpResponseRedirect(onward))
    except signups.NotAdmitted as refusal:
        return _refuse(request, "signup_closed", refusal=refusal)
    except ValidationError as error:
        form.add_error(None, error)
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

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        # Django adds a `site` and a `site_name` of its own, which are only the host's name.
        context = super().get_context_data(**kwargs)
        return {name: context[name] for name in ("form", "next")}

    def form_valid(self, form: Any) -> HttpResponse:
        return _resume(self.request, super().form_valid(form))

    def form_invalid(self, form: Any) -> HttpResponse:
        if not form.has_error(NON_FIELD_ERRORS, "inactive"):
            return super().form_invalid(form)
        account = form.get_user()
        message = notices.suspension_message(account)
        return _refuse(self.request, "suspended", account=account, message=message)


sign_in = _for_guests(SignIn.as_view())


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


@decorators.allow_stale_token
@decorators.form_page
def reset(request: HttpRequest) -> HttpResponse:
    if not settings.MAIL_ENABLED:
        return render(request, "accounts/reset_off.html", {"contact": current.site().contact})
    form = forms.ResetForm(decorators.submitted(request))
    if form.is_bound:
        ratelimits.spend(request, "password_reset", account=_typed(request, "email"))
    if form.is_valid():
        passwords.send_reset(_typed(request, "email"), origin=links.origin(request))
        return redirect("password_reset_done")
    return render(request, "accounts/reset.html", {"form": form})


class LinkChecker:
    """The part of a token generator that Django's reset view uses."""

    def check_token(self, user: Any, token: str | None) -> bool:
        return not passwords.problem(user, token or "")


class ChoosePassword(views.PasswordResetConfirmView):
    template_name = "accounts/reset_confirm.html"
    form_class = forms.NewPasswordForm
    post_reset_login = True
    token_generator: Any = LinkChecker()

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {
            "problem": "" if self.validlink else self.problem(),
            "renewable": settings.MAIL_ENABLED,
            "contact": current.site().contact,
        }

    def problem(self) -> str:
        user: Any = self.user
        if not user:
            return "It was not copied whole, or the account has been deleted."
        if self.kwargs["token"] != self.reset_url_token:
            return passwords.problem(user, self.kwargs["token"])
        problem = passwords.problem(user, self.request.session.get(OPENED_LINK, ""))
        again = "This browser did not open it, or has since forgotten it. Open the link again."
        return again if problem == passwords.NOT_WHOLE else problem

    def get_success_url(self) -> str:
        return drafts.latest_url(self.request) or intents.latest_url(self.request) or "/"

    def form_valid(self, form: Any) -> HttpResponse:
        ratelimits.spend(self.request, "sign_in", account=form.user.pk)
        token = self.request.session[OPENED_LINK]
        with transaction.atomic():
            # Of two forms sent at once, the second finds the link used.
            self.user = user = accounts.lock(form.user.pk)
            if passwords.problem(user, token):
                self.validlink = False
                return self.render_to_response(self.get_context_data())
            response = super().form_valid(form)
            if passwords.was_mailed(token):
                accounts.set_email(user_id=user.pk, email=user.email, verified=True)
        self.request.session[OPENED_LINK] = token  # So that Back can say that it has been used.
        done = "Your new password is set, and you are signed in."
        messages.success(self.request, done + form.about_tokens())
        return _resume(self.request, response)


@never_cache
@decorators.allow_stale_token
@decorators.form_page
def verify_email(request: HttpRequest, token: str) -> HttpResponse:
    """A GET only asks, since mail scanners open every link."""
    try:
        if request.method == "POST":
            emails.verify(token, reader_id=request.user.pk)
            return HttpResponseRedirect(request.path)
        claim = emails.claim(token, reader_id=request.user.pk)
    except ValidationError as dead:
        return render(request, "accounts/verify.html", {"problem": dead.message}, status=404)
    return render(request, "accounts/verify.html", {"claim": claim})


def _refuse(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    context["contact"] = current.site().contact
    return render(request, f"accounts/{template}.html", context, status=403)


def _resume(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """What follows every way of signing in."""
    request.session.set_expiry(None)  # The session that a sign-out leaves is a short one.
    intents.carry_out(request, response)
    return response


def _typed(request: HttpRequest, field: str) -> str:
    """A name as its form will read it, so that respelling it earns no more tries."""
    typed = request.POST.get(field, "").strip()[: forms.MAX_EMAIL + 1]
    return unicodedata.normalize("NFKC", typed).lstrip("@")


urlpatterns = [
    path("signup/", sign_up, name="signup"),
    path("signup/<slug:code>/", sign_up, name="signup"),
    path("login/", sign_in, name="login"),
    path("logout/", sign_out, name="logout"),
    path("reset/", reset, name="password_reset"),
    path(
        "reset/sent/",
        TemplateView.as_view(template_name="accounts/reset_sent.html"),
        name="password_reset_done",
    ),
    path(
        "reset/<slug:uidb64>/<slug:token>/",
        decorators.allow_stale_token(decorators.page(ChoosePassword.as_view())),
        name="password_reset_confirm",
    ),
    path("verify/<token>/", verify_email, name="verify_email"),
]
