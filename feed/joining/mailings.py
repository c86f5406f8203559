"""Inviting imported members by mail, each once."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from engagement.storage import sql
from feed.joining import letters, passwords
from feed.joining.models import Invitee, Mailing
from feed.mail.models import OutgoingMail
from feed.models import User

# Mail providers limit a sender's rate, and members' own mail must not wait behind a mailing.
AT_ONCE = 10
MAX_DEFERRED = 100
PAUSE = timedelta(seconds=8)


def waiting() -> QuerySet[User]:
    """The imported members who have an address, and neither a password nor an invitation."""
    return User.objects.filter(
        source__isnull=False,
        unlisted=False,
        is_active=True,
        password__startswith=UNUSABLE_PASSWORD_PREFIX,
        invited=None,
    ).exclude(email="")


def running() -> QuerySet[Mailing]:
    return Mailing.objects.filter(ended_at=None)


@transaction.atomic
def start(*, size: int, message: str, origin: str) -> Mailing:
    """Have the worker invite up to `size` members, or raise `ValidationError`."""
    if not settings.MAIL_ENABLED:
        raise ValidationError("This site sends no email.")
    sql.lock("mailings")
    if running().exists():
        raise ValidationError("A batch is being sent. Wait for it to end, or stop it.")
    if not (size := waiting()[:size].count()):
        raise ValidationError("No imported member is waiting for an invitation.")
    return Mailing.objects.create(size=size, message=message, origin=origin)


def stop(mailing_id: int) -> None:
    running().filter(pk=mailing_id).update(ended_at=timezone.now())


def is_held_up() -> bool:
    """While the mail server takes little, invitations would only grow old and be dropped."""
    unheard = OutgoingMail.objects.filter(Q(attempts=0) | ~Q(server_error=""))
    return unheard.count() > AT_ONCE or OutgoingMail.objects.count() > MAX_DEFERRED


@transaction.atomic
def send_due() -> None:
    """Queue the next few. Each is queued in the transaction that records it, so it goes once."""
    now = timezone.now()
    due = running().exclude(sent_at__range=(now - PAUSE, now + PAUSE))
    mailing = due.select_for_update(skip_locked=True).first() if settings.MAIL_ENABLED else None
    if not mailing or is_held_up():
        return
    rest = waiting().filter(pk__gt=mailing.last_user_id).order_by("pk")
    members = list(rest[: min(AT_ONCE, mailing.size - mailing.sent)])
    for member in members:
        link = passwords.link(member, passwords.Kind.INVITATION, origin=mailing.origin)
        letters.send("invitation", member.email, user=member, link=link, message=mailing.message)
        mailing.last_user_id = member.pk
    Invitee.objects.bulk_create(Invitee(user=member) for member in members)
    mailing.sent, mailing.sent_at = mailing.sent + len(members), now
    if mailing.sent == mailing.size or len(members) < AT_ONCE:
        mailing.ended_at = now
    mailing.save()
