"""The list of notifications, the choice of mail, and the pages that its links open."""

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from engagement.storage import pagination, sql
from feed.http import links
from feed.notifications import inbox, subscriptions
from feed.pages import decorators


@decorators.members_page
def notifications(request: HttpRequest) -> HttpResponse:
    reader_id, cursor = decorators.member(request).pk, request.GET.get("cursor")
    notices, next_cursor = inbox.page(reader_id=reader_id, cursor=cursor)
    if _is_opened(request):
        with sql.unless_read_only():
            inbox.mark_shown(reader_id=reader_id, notices=notices)
    context = {
        "section": "notifications",
        "notices": notices,
        "continued": bool(cursor),
        "next_cursor": next_cursor,
    }
    return render(request, "notifications/list.html", context)


def _is_opened(request: HttpRequest) -> bool:
    """Whether the reader will see the answer. A browser says so when it only fetches ahead."""
    ahead = ("Sec-Purpose", "Purpose", "X-Purpose", "X-Moz")
    return request.method == "GET" and not any(name in request.headers for name in ahead)


@decorators.button("write")
def read_all(request: HttpRequest) -> HttpResponse:
    """The button names the newest position that its page knew of."""
    through = pagination.before_id(request.POST.get("through"))
    inbox.mark_read(reader_id=decorators.member(request).pk, through=through)
    return redirect("notifications")


@never_cache
@decorators.members_page
def mail_settings(request: HttpRequest) -> HttpResponse:
    return _show_settings(request)


@decorators.button("write")
def choose_mail(request: HttpRequest) -> HttpResponse:
    user = decorators.member(request)
    if not decorators.wanted(request, "mail"):
        subscriptions.cancel(user.pk)
        messages.success(request, "You will get no email about replies and mentions.")
        return redirect("notification_settings")
    try:
        subscriptions.start(user=user, origin=links.origin(request))
    except ValidationError as error:
        return _show_settings(request, problems=error.messages)
    return redirect("notification_settings")


def _show_settings(request: HttpRequest, problems: list[str] | None = None) -> HttpResponse:
    context = {
        "tab": "notification_settings",
        "form": Form(),
        "mail_enabled": settings.MAIL_ENABLED,
        "subscription": subscriptions.current().filter(user=decorators.member(request)).first(),
        "problems": problems or [],
    }
    return render(request, "notifications/settings.html", context, status=400 if problems else 200)


# The signed link is the credential, and a mail program that posts has no CSRF token.
# A GET only asks, since mail scanners open every link.
@never_cache
@csrf_exempt
@decorators.form_page
def unsubscribe(request: HttpRequest, token: str) -> HttpResponse:
    if not (user_id := subscriptions.to_unsubscribe(token)):
        return render(request, "notifications/dead_link.html", status=404)
    if request.method == "POST":
        subscriptions.cancel(user_id)
    return render(request, "notifications/unsubscribe.html", {"done": request.method == "POST"})


urlpatterns = [
    path("notifications/", notifications, name="notifications"),
    path("notifications/read/", read_all, name="read_notifications"),
    path("notifications/unsubscribe/<token>/", unsubscribe, name="unsubscribe"),
    path("settings/notifications/", mail_settings, name="notification_settings"),
    path("settings/notifications/mail/", choose_mail, name="choose_mail"),
]
