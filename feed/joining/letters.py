"""Mail about an account. The first line of each template is its subject."""

import logging
from typing import Any

from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.mail.message import sanitize_address
from django.template.loader import render_to_string

from feed.site import current

logger = logging.getLogger(__name__)


def as_sent(address: str) -> str:
    """The address as a mail server gets it, or "" if none would take it."""
    try:
        return sanitize_address(address, "utf-8")
    except ValueError:
        return ""


def validate_mailable(address: str) -> None:
    """Django's validator accepts domains that its mail cannot encode."""
    if not as_sent(address):
        raise ValidationError("Enter a valid email address.")


def send(name: str, address: str, **context: Any) -> None:
    if not as_sent(address):
        logger.warning("The %s mail was not sent, because its address cannot be mailed.", name)
        return
    site = current.stored()
    context |= {"site_name": site.display_name, "contact": site.contact}
    subject, _, body = render_to_string(f"accounts/mail/{name}.txt", context).partition("\n")
    headers = {"Auto-Submitted": "auto-generated"}
    EmailMessage(subject, f"{body.strip()}\n", to=[address], headers=headers).send()
