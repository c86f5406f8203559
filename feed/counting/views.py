"""Views as a reader's device reports them."""

from collections.abc import Sequence

from django.http import HttpRequest
from django.utils import timezone

from engagement import metrics, viewers, views
from feed.http import clients
from feed.models import User

MAX_POSTS = 100


def record(request: HttpRequest, *, user: User | None, post_ids: Sequence[int]) -> int:
    """Count these posts as seen by the account, or else by the device. Returns how many are new."""
    now = timezone.now()
    if user:
        viewer = viewers.account(user_id=user.pk, key=user.viewer_key)
    elif clients.is_crawler(agent := clients.agent(request)):
        metrics.views_by_crawlers.inc(len(post_ids))
        return 0
    else:
        viewer = viewers.guest(network=clients.network(request), agent=agent, now=now)
    return views.record([(post_id, viewer) for post_id in post_ids], now=now)
