"""Mail about replies and mentions. The first comes at once, and the rest of an hour's as one."""

import time
from datetime import timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.template.loader import render_to_string

from feed.notifications import inbox, subscriptions
from feed.notifications.inbox import Notice
from feed.notifications.models import Kind, Notification, Subscription
from feed.site import current

KINDS = [Kind.REPLY, Kind.MENTION]
PAUSE = timedelta(hours=1)
MAX_LINES = 10


def send_due(seconds: float = 10) -> None:
    if not settings.MAIL_ENABLED:
        return
    deadline = time.monotonic() + seconds
    for pk in _due().values_list("pk", flat=True):
        _send(pk)
        if time.monotonic() > deadline:
            break


def _due() -> QuerySet[Subscription]:
    unread = Notification.objects.filter(count__gt=0, position__gt=F("read_through"))
    news = unread.filter(
        recipient=OuterRef("user"), kind__in=KINDS, position__gt=OuterRef("mailed_through")
    )
    rested = Q(mailed_at=None) | Q(mailed_at__lt=Now() - PAUSE)
    return subscriptions.current().filter(rested, Exists(news))


@transaction.atomic
def _send(pk: int) -> None:
    """The message is queued in the transaction that records it, so it is sent once."""
    held = _due().select_for_update(of=["self"], skip_locked=True).select_related("user")
    if not (subscription := held.filter(pk=pk).first()):
        return
    notices, more = inbox.page(
        reader_id=subscription.user_id,
        limit=MAX_LINES,
        kinds=KINDS,
        unread_after=subscription.mailed_through,
    )
    if notices:
        _message(subscription, notices, more=bool(more)).send()
        Subscription.objects.filter(pk=pk).update(
            mailed_through=notices[0].position, mailed_at=Now()
        )


def _message(subscription: Subscription, notices: list[Notice], *, more: bool) -> EmailMessage:
    unsubscribe = subscriptions.unsubscribe_link(subscription)
    context = {
        "site_name": current.site().display_name,
        "username": subscription.user.username,
        "notices": notices,
        "more": more,
        "site": subscriptions.link(subscription, ""),
        "unsubscribe": unsubscribe,
    }
    headers = {
        "List-Unsubscribe": f"<{unsubscribe}>",
        "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
        "Auto-Submitted": "auto-generated",
    }
    subject = render_to_string("notifications/digest_subject.txt", context)
    body = render_to_string("notifications/digest_email.txt", context)
    return EmailMessage(
        " ".join(subject.split()), body, to=[subscription.user.email], headers=headers
    )
