from typing import Any

from django.http import HttpRequest

from feed.notifications import inbox
from feed.site import current
from feed.site.models import Joining


def site(request: HttpRequest) -> dict[str, Any]:
    chosen = current.site()
    return {
        "site": chosen,
        "site_name": chosen.display_name,
        "signup_open": chosen.joining_mode == Joining.OPEN,
        # A function, so that only a page that shows the badge pays for it.
        "unread_count": lambda: inbox.count_unread(request.user.pk or 0),
        "max_badge": inbox.MAX_BADGE,
    }
