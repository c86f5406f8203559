"""Views as a reader's device reports them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from engagement import metrics, viewers, views
from engagement.models import View
from feed.http import budgets, clients
from feed.models import User

MAX_POSTS = 100
# In the session: who the reader was before they last signed in or out, and until when.
EARLIER_VIEWER = "earlier_viewer"


def record(
    request: HttpRequest, *, user: User | None, post_ids: Sequence[int], source: str | None = None
) -> int:
    """Count these posts as seen by the account, or else by the device. Returns how many are new.

    Raises `RateLimited` once the address or the account has added its day's share of rows.
    """
    now = timezone.now()
    if user:
        viewer = _account(user)
    elif clients.is_crawler(clients.agent(request)):
        metrics.views_by_crawlers.inc(len(post_ids))
        return 0
    else:
        viewer = _guest(request, now)
    scope, account = ("member_views", user.pk) if user else ("guest_views", None)
    budgets.check(request, scope, account=account)
    seen = _seen_earlier(request, post_ids, now)
    added = views.record(
        [(pk, viewer) for pk in post_ids if pk not in seen], now=now, source=source
    )
    budgets.charge(request, scope, account=account, amount=added)
    return added


def carry_over_sign_in(request: HttpRequest, **signal: Any) -> None:
    """Keep what the device has seen today as a guest from counting again for the account."""
    _remember(request, _guest(request, timezone.now()))


def carry_over_sign_out(request: HttpRequest, user: User) -> None:
    """The reverse. Call it after `auth.logout`, which empties the session."""
    _remember(request, _account(user))
    request.session.set_expiry(timedelta(days=1))


def _remember(request: HttpRequest, viewer: viewers.Viewer) -> None:
    request.session[EARLIER_VIEWER] = [viewer.key.hex, timezone.now().isoformat()]


def _seen_earlier(request: HttpRequest, post_ids: Sequence[int], now: datetime) -> set[int]:
    key, until = getattr(request, "session", {}).get(EARLIER_VIEWER, (None, ""))
    if not until.startswith(now.date().isoformat()):
        return set()
    # Later views under that key are someone else's: a guest's key is shared by alike devices.
    earlier = View.objects.filter(day=now.date(), viewer=key, created_at__lte=until)
    return set(earlier.filter(post_id__in=post_ids).values_list("post_id", flat=True))


def _account(user: User) -> viewers.Viewer:
    return viewers.account(user_id=user.pk, key=user.viewer_key)


def _guest(request: HttpRequest, now: datetime) -> viewers.Viewer:
    return viewers.guest(network=clients.network(request), agent=clients.agent(request), now=now)
