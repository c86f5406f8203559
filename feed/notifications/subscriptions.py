"""Opting in to mail, and out of it. Nothing that a member wrote goes to an unverified address."""

from django.conf import settings
from django.core import signing
from django.core.exceptions import ValidationError
from django.db.models import Max, QuerySet
from django.urls import reverse

from feed.models import User
from feed.notifications.models import Notification, Subscription


def current() -> QuerySet[Subscription]:
    """The subscriptions of active accounts with a verified address."""
    return Subscription.objects.filter(user__is_active=True, user__email_verified=True)


def start(*, user: User, origin: str) -> None:
    """Mail the member of whatever happens next. A refusal is a `ValidationError`."""
    if not settings.MAIL_ENABLED:
        raise ValidationError("This site sends no email.")
    if not user.email_verified:
        raise ValidationError("Verify your email address first.")
    listed = Notification.objects.filter(recipient=user, count__gt=0)
    last = listed.aggregate(last=Max("position", default=0))["last"]
    Subscription.objects.get_or_create(
        user=user, defaults={"origin": origin, "mailed_through": last}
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
