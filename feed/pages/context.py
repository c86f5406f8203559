from typing import Any

from django.conf import settings
from django.http import HttpRequest

from feed.notifications import inbox


def site(request: HttpRequest) -> dict[str, Any]:
    return {
        "site_name": settings.SITE_NAME,
        "signup_open": settings.SIGNUP_OPEN,
        # A function, so that only a page that shows the badge pays for it.
        "unread_count": lambda: inbox.count_unread(request.user.pk or 0),
        "max_badge": inbox.MAX_BADGE,
    }
