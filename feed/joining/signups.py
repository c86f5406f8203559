"""Who may make an account for themselves, and making it."""

from django.conf import settings
from django.db import transaction

from feed.accounts import accounts
from feed.joining import emails, invitations, names
from feed.models import User
from feed.site import current
from feed.site.models import Joining


class NotAdmitted(Exception):
    def __init__(self, heading: str, reason: str) -> None:
        super().__init__(heading)
        self.heading, self.reason = heading, reason


def check(code: str = "") -> None:
    """Raise `NotAdmitted`, unless the site is open or takes the invitation with this code."""
    mode = current.stored().joining_mode
    if mode == Joining.CLOSED:
        raise NotAdmitted("Sign-up is closed", "This site is not taking new accounts.")
    if mode == Joining.OPEN:
        return
    if not code:
        raise NotAdmitted("Joining is by invitation", "You need an invitation link to sign up.")
    if not (invitation := invitations.find(code)):
        raise NotAdmitted("This invitation is not known", "Check that the link was copied whole.")
    if invitation.ended:
        raise NotAdmitted(f"This invitation is {invitation.ended}", "You need a new link.")


@transaction.atomic
def sign_up(*, username: str, password: str, email: str, origin: str, code: str = "") -> User:
    """Raises `NotAdmitted` or `ValidationError`, and then the invitation is not used."""
    names.check("username", username)
    user = accounts.create(
        username=username,
        password=password,
        email="" if settings.MAIL_ENABLED else email,
        signed_up=True,
    )
    # Last, so that others with the same link do not wait while the password is hashed.
    used = bool(code) and invitations.use(code)
    if not used or current.stored().joining_mode == Joining.CLOSED:
        check(code)
    if email and settings.MAIL_ENABLED:
        emails.change(user=user, address=email, origin=origin)
    return user
