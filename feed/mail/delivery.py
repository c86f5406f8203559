"""Sending the queued mail. A worker that dies in the middle may send one message twice."""

import contextlib
import logging
import smtplib
import time
from datetime import timedelta
from typing import Any, Literal, TypedDict

from django.conf import settings
from django.core.mail.backends.smtp import EmailBackend
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from engagement.storage import sql
from feed.mail.models import OutgoingMail

logger = logging.getLogger(__name__)

# The wait doubles with each attempt. The first outlasts an attempt on a server that hangs.
FIRST_WAIT = timedelta(seconds=30)
LONGEST_WAIT = timedelta(minutes=15)
# As long as a reset link works.
GIVE_UP_AFTER = timedelta(days=3)

REFUSALS = (smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError)
# "Closing", "authentication required" and "relay denied" come as refusals of one message.
SET_UP_CODES = (421, 530, 554)


class Status(TypedDict):
    state: Literal["off", "ok", "failing"]
    waiting: int
    error: str


QUEUE = "SELECT count(*), coalesce(max(server_error), '') FROM mail_outgoingmail"


def status() -> Status:
    """For /healthz, which is public, so it names no address or host."""
    [(waiting, error)] = sql.prepared(QUEUE)
    return {
        "state": "off" if not settings.MAIL_ENABLED else "failing" if error else "ok",
        "waiting": waiting,
        "error": error,
    }


def send_due(seconds: float = 4) -> None:
    """Send for about this long on one connection, or until the server fails."""
    deadline = time.monotonic() + seconds
    expired = OutgoingMail.objects.filter(created_at__lt=timezone.now() - GIVE_UP_AFTER)
    if dropped := expired.delete()[0]:
        logger.error("Gave up on %s messages after %s days.", dropped, GIVE_UP_AFTER.days)
    server = EmailBackend()
    try:
        while settings.MAIL_ENABLED and time.monotonic() < deadline and (mail := _claim()):
            if not _send(server, mail):
                break
    finally:
        with contextlib.suppress(OSError):
            server.close()


@transaction.atomic
def _claim() -> OutgoingMail | None:
    """Book the next attempt before making this one, so no lock is held while the server thinks."""
    now = timezone.now()
    # An attempt is never booked further ahead than LONGEST_WAIT, unless the clock was set back.
    due = OutgoingMail.objects.filter(
        Q(next_attempt_at__lte=now) | Q(next_attempt_at__gt=now + LONGEST_WAIT)
    )
    if mail := due.select_for_update(skip_locked=True).order_by("next_attempt_at").first():
        mail.next_attempt_at = now + min(FIRST_WAIT * 2 ** min(mail.attempts, 10), LONGEST_WAIT)
        mail.attempts += 1
        mail.save(update_fields=["next_attempt_at", "attempts"])
    return mail


def _send(server: Any, mail: OutgoingMail) -> bool:
    """False if the fault is the server's, and would meet the next message too."""
    row = OutgoingMail.objects.filter(pk=mail.pk)
    try:
        server.open()
        server.connection.sendmail(mail.sender, mail.recipients, bytes(mail.content))
    except OSError as error:
        code = _reply_code(error)
        logger.warning("Mail %s was not sent: %r", mail.pk, error)
        if not isinstance(error, REFUSALS) or code in SET_UP_CODES:
            row.update(server_error=f"{type(error).__name__} {code or ''}".strip())
            return False
        if code < 500:  # The server asks to try this message later.
            row.update(server_error="")
            return True
    row.delete()
    return True


def _reply_code(error: OSError) -> int:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return min(code for code, _ in error.recipients.values())
    return getattr(error, "smtp_code", 0)
