"""Opting in to mail, and out of it.

Anyone can put any address on their account, so nothing that a member wrote goes to an address until
its owner has confirmed it, and few requests to confirm are sent.
"""

from datetime import timedelta

from django.conf import settings
from django.core import signing
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.db.models.functions import Now
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.crypto import salted_hmac

from engagement.storage import sql
from feed.models import User
from feed.notifications.models import ConfirmationMail, Notification, Subscription

CONFIRM_WITHIN = timedelta(days=3)
# For an account, and also for an address.
CONFIRMATIONS_A_DAY = 3
DAY = timedelta(days=1)


def current() -> QuerySet[Subscription]:
    """The subscriptions of active accounts that still have the address."""
    return Subscription.objects.filter(user__is_active=True, address__iexact=F("user__email"))


@transaction.atomic
def request(*, user: User, origin: str) -> None:
    """Ask the account's address to confirm, unless it has. A refusal is a `ValidationError`."""
    if not settings.MAIL_ENABLED:
        raise ValidationError("This site sends no email.")
    if not user.email:
        raise ValidationError("Add an email address to your account first.")
    sql.lock("confirmation mail")
    subscription = current().filter(user=user).first()
    if subscription and subscription.confirmed:
        return
    _spend(user)
    if not subscription:
        cancel(user.pk)
        subscription = Subscription.objects.create(user=user, address=user.email, origin=origin)
    token = signing.TimestampSigner(salt="confirm mail").sign(str(subscription.pk))
    context = {
        "site_name": settings.SITE_NAME,
        "username": user.username,
        "link": link(subscription, reverse("confirm_mail", args=[token])),
    }
    body = render_to_string("notifications/confirm_email.txt", context)
    send_mail(f"Confirm email from {settings.SITE_NAME}", body, None, [user.email])


def _spend(user: User) -> None:
    # Mail servers commonly ignore letter case, a +suffix and dots.
    name, _, domain = user.email.lower().rpartition("@")
    mailbox = salted_hmac("mailbox", f"{name.partition('+')[0].replace('.', '')}@{domain}")
    today = ConfirmationMail.objects.filter(created_at__gt=Now() - DAY)
    sent = today.filter(Q(user_id=user.pk) | Q(mailbox=mailbox.hexdigest()))
    if sent.count() >= CONFIRMATIONS_A_DAY:
        raise ValidationError("Too many links have been sent for one day. Try again tomorrow.")
    ConfirmationMail.objects.create(user_id=user.pk, mailbox=mailbox.hexdigest())


def to_confirm(token: str) -> Subscription | None:
    """The subscription of a confirmation link, while the link works."""
    try:
        pk = signing.TimestampSigner(salt="confirm mail").unsign(token, max_age=CONFIRM_WITHIN)
    except signing.BadSignature:
        return None
    return current().select_related("user").filter(pk=pk).first()


def confirm(subscription: Subscription) -> None:
    """Start the mail, with whatever happens next."""
    listed = Notification.objects.filter(recipient_id=subscription.user_id, count__gt=0)
    Subscription.objects.filter(pk=subscription.pk, confirmed=False).update(
        confirmed=True, mailed_through=listed.aggregate(last=Max("position", default=0))["last"]
    )


def cancel(user_id: int) -> None:
    Subscription.objects.filter(user_id=user_id).delete()


def link(subscription: Subscription, path: str) -> str:
    return (settings.SITE_URL or subscription.origin) + path


def unsubscribe_link(subscription: Subscription) -> str:
    """It never expires, and can do nothing else."""
    token = signing.Signer(salt="unsubscribe").sign(str(subscription.user_id))
    return link(subscription, reverse("unsubscribe", args=[token]))


def to_unsubscribe(token: str) -> int | None:
    """The id of the account that an unsubscribe link is for."""
    try:
        return int(signing.Signer(salt="unsubscribe").unsign(token))
    except signing.BadSignature:
        return None


def forget_old_confirmations() -> None:
    ConfirmationMail.objects.filter(created_at__lt=Now() - DAY).delete()
