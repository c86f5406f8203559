"""Mail about an account. The first line of each template is its subject."""

from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.http import HttpRequest
from django.template.loader import render_to_string

from feed.site import current


def origin(request: HttpRequest) -> str:
    """What links start with."""
    return settings.SITE_URL or f"{request.scheme}://{request.get_host()}"


def send(name: str, address: str, **context: Any) -> None:
    site = current.stored()
    context |= {"site_name": site.display_name, "contact": site.contact}
    subject, _, body = render_to_string(f"accounts/mail/{name}.txt", context).partition("\n")
    headers = {"Auto-Submitted": "auto-generated"}
    EmailMessage(subject, f"{body.strip()}\n", to=[address], headers=headers).send()
