"""The site's EMAIL_BACKEND. Whatever Django's `send_mail` is given goes into the table."""

from collections.abc import Sequence
from email.utils import make_msgid
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend
from django.core.mail.message import sanitize_address

from feed.mail.models import OutgoingMail


class QueueBackend(BaseEmailBackend):
    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        """Queue the messages in the caller's transaction, so that they commit with its work."""
        rows = [_row(message) for message in email_messages if message.recipients()]
        return len(OutgoingMail.objects.bulk_create(rows))


def _row(message: Any) -> OutgoingMail:
    # Django would ask DNS for this machine's name, and give that name away in the header.
    message.extra_headers.setdefault("Message-ID", make_msgid(domain=settings.ALLOWED_HOSTS[0]))
    return OutgoingMail(
        sender=sanitize_address(message.from_email, "utf-8"),
        recipients=[sanitize_address(address, "utf-8") for address in message.recipients()],
        content=message.message().as_bytes(linesep="\r\n"),
    )
