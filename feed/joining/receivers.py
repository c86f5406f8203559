from typing import Any

from django.conf import settings
from django.dispatch import receiver

from feed.accounts import accounts
from feed.joining import emails, letters
from feed.models import User


@receiver(accounts.email_changed)
def tell_old_address(*, user: User, old: str, **_: Any) -> None:
    emails.cancel(user.pk)
    if old and settings.MAIL_ENABLED:
        letters.send("changed", old, user=user)


@receiver(accounts.password_set)
def cancel_change(*, user: User, **_: Any) -> None:
    """Whoever knew the old password may have asked for it."""
    emails.cancel(user.pk)
