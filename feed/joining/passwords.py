"""Links that set a password. Nothing is stored, and a dead one can tell why it is.

Django's own token also ends at any sign-in, and is one hash, which cannot say what has changed.
"""

import time
from enum import StrEnum

from django.db import transaction
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import base36_to_int, int_to_base36, urlsafe_base64_encode

from feed.accounts import accounts
from feed.joining import letters
from feed.models import User
from feed.moderation import notices

MAX_LISTED = 50


class Kind(StrEnum):
    RESET = "r"
    INVITATION = "i"
    GIVEN = "g"  # By a superuser, so using it proves nothing about the address.


DAYS = {Kind.RESET: 3, Kind.INVITATION: 30, Kind.GIVEN: 3}
NOT_WHOLE = "It was not copied whole, or is not from this site."


def link(user: User, kind: Kind, *, origin: str) -> str:
    made_at = int_to_base36(int(time.time()))
    facts = "-".join([kind, made_at, _mark(user, user.password_salt), _mark(user, user.email)])
    account = urlsafe_base64_encode(str(user.pk).encode())
    return origin + reverse("password_reset_confirm", args=[account, _signed(user, facts)])


def problem(user: User, token: str) -> str:
    """Why this token sets no password for the account, or "" if it does."""
    facts = token.rpartition("-")[0]
    if not constant_time_compare(token, _signed(user, facts)):
        return NOT_WHOLE
    kind, made_at, password, email = facts.split("-")
    days = DAYS[Kind(kind)]
    reasons = {
        "The account has been deleted.": user.deleted_at,
        "The account is suspended.": user.suspended_at,
        "It has been used, or the password has been changed since it was made.": (
            password != _mark(user, user.password_salt)
        ),
        "The account's email address has changed since it was made.": (
            email != _mark(user, user.email)
        ),
        f"It is more than {days} days old.": time.time() - base36_to_int(made_at) > days * 86_400,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def was_mailed(token: str) -> bool:
    return not token.startswith(Kind.GIVEN)


def _signed(user: User, facts: str) -> str:
    return f"{facts}-{_mark(user, facts, length=32)}"


def _mark(user: User, value: str, length: int = 10) -> str:
    keyed = salted_hmac(f"password link {length}", f"{user.pk} {value}", algorithm="sha256")
    return keyed.hexdigest()[:length]


@transaction.atomic
def send_reset(name: str, *, origin: str) -> None:
    """Mail links for the accounts with this address or username, in one message an address."""
    found = list(accounts.known_as(name).exclude(email="")[: MAX_LISTED + 1])
    # Postgres takes a few more letters for equal than mail servers do.
    by_address: dict[str, list[User]] = {}
    for user in found[:MAX_LISTED]:
        by_address.setdefault(user.email.lower(), []).append(user)
    for users in by_address.values():
        letters.send(
            "reset",
            users[0].email,
            links={user: link(user, Kind.RESET, origin=origin) for user in users if user.is_active},
            suspended={u: notices.suspension_message(u) for u in users if not u.is_active},
            more=len(found) > MAX_LISTED,
        )
