"""Verifying members' addresses.

Anyone can type any address, so a new one waits apart from the account until a link sent to it is
used. Accounts may share an address. No answer depends on who else has it, or has asked for it.
"""

import re
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models.functions import Now
from django.urls import reverse
from django.utils.crypto import salted_hmac

from engagement.storage import sql
from feed.accounts import accounts
from feed.joining import letters
from feed.joining.models import PendingEmail, VerificationMail
from feed.models import User

VERIFY_WITHIN = timedelta(days=3)
# For an account, and also for an address.
LINKS_A_DAY = 3
DAY = timedelta(days=1)
SALT = "verify email"


class Claim(NamedTuple):
    """What a link would verify."""

    user: User
    address: str
    verified: bool


def pending(user_id: int) -> str:
    rows = PendingEmail.objects.filter(user_id=user_id)
    return rows.values_list("address", flat=True).first() or ""


def cancel(user_id: int) -> None:
    PendingEmail.objects.filter(user_id=user_id).delete()


@transaction.atomic
def change(*, user: User, address: str, origin: str) -> bool:
    """Give the account this address, or none. True if it waits for a link to be used.

    Raises `ValidationError` if the account has asked for too many links.
    """
    address = User.objects.normalize_email(address)
    same = address.lower() == user.email.lower()
    if not (address and settings.MAIL_ENABLED) or (same and user.email_verified):
        accounts.set_email(user_id=user.pk, email=address)
        cancel(user.pk)
        return False
    accounts.lock(user.pk)
    if _spend(user, address):
        token = signing.dumps([user.pk, _fingerprint(address)], salt=SALT)
        link = origin + reverse("verify_email", args=[token])
        letters.send("verify", address, user=user, link=link)
    if user.email and not same and pending(user.pk) != address:
        letters.send("changing", user.email, user=user, link=origin + reverse("password_reset"))
    PendingEmail.objects.update_or_create(user=user, defaults={"address": address})
    return True


def _spend(user: User, address: str) -> bool:
    """Count a request. False if the address has had its links for today."""
    # Every +suffix leads to one mailbox. They are counted together, and apart from the plain
    # address, whose owner could not use their links.
    mailbox = _fingerprint(re.sub(r"\+.*@", "+@", address))
    sql.lock(f"mailbox {mailbox}")
    today = VerificationMail.objects.filter(created_at__gt=Now() - DAY)
    if today.filter(user_id=user.pk).count() >= LINKS_A_DAY:
        raise ValidationError(f"You can ask for {LINKS_A_DAY} links a day. Try again tomorrow.")
    allowed = today.filter(mailbox=mailbox).count() < LINKS_A_DAY
    VerificationMail.objects.create(user_id=user.pk, mailbox=mailbox if allowed else "")
    return allowed


def _fingerprint(address: str) -> str:
    name, _, domain = letters.as_sent(address).lower().rpartition("@")
    if domain in ("gmail.com", "googlemail.com"):  # One mailbox, wherever the dots are.
        name, domain = name.replace(".", ""), "gmail.com"
    return salted_hmac(SALT, f"{name}@{domain}", algorithm="sha256").hexdigest()[:32]


def claim(token: str, *, reader_id: int | None) -> Claim:
    """What this link is good for, or a `ValidationError` that says why it is not.

    It shows that its holder reads the mailbox, so it also serves a signed-in reader who waits for
    the same address. Strangers who use up an address's links thus cannot keep its owner out.
    """
    try:
        asker_id, fingerprint = signing.loads(token, salt=SALT, max_age=VERIFY_WITHIN)
    except signing.SignatureExpired:
        raise ValidationError(f"It is more than {VERIFY_WITHIN.days} days old.") from None
    except signing.BadSignature:
        raise ValidationError("It was not copied whole.") from None
    users = [user for pk in (reader_id, asker_id) if pk and (user := accounts.get(pk))]
    claims = [Claim(user, pending(user.pk), verified=False) for user in users]
    claims += [Claim(user, user.email, verified=True) for user in users if user.email_verified]
    for found in claims:
        if _fingerprint(found.address) == fingerprint:
            return found
    raise ValidationError("The account is no longer waiting for this address.")


@transaction.atomic
def verify(token: str, *, reader_id: int | None) -> Claim:
    user = claim(token, reader_id=reader_id).user
    accounts.lock(user.pk)
    found = claim(token, reader_id=user.pk)  # A new password may have just cancelled it.
    if not found.verified:
        accounts.set_email(user_id=found.user.pk, email=found.address, verified=True)
        cancel(found.user.pk)
    return found


def forget_old_requests() -> None:
    VerificationMail.objects.filter(created_at__lt=Now() - DAY).delete()
