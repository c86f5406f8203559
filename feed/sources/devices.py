"""Keeps a reader who signs in or out on another site from being counted twice in a day.

The site's own pages have a session for this, but the embedded script stores nothing. So a device,
as far as a guest's view tells one from another, is taken for the first reader who signs in on it
that day. Others on alike devices at that address still count for themselves.
"""

from collections.abc import Collection
from uuid import UUID

from django.http import HttpRequest
from django.utils import timezone

from engagement import viewers
from engagement.models import View
from engagement.storage import redis
from feed.http import clients
from feed.models import User

# The device's key changes at midnight, so nothing asks for the pair after that.
PAIR = redis.Script("""
if ARGV[1] ~= '' then redis.call('SET', KEYS[1], ARGV[1], 'NX', 'EX', 86400) end
return redis.call('GET', KEYS[1])
""")


def unseen(
    request: HttpRequest, *, source: str, user: User | None, post_ids: Collection[int]
) -> list[int]:
    """Leave out what the reader has seen today as a guest, or the guest while signed in."""
    now = timezone.now()
    device = viewers.guest(network=clients.network(request), agent=clients.agent(request), now=now)
    first = _first_reader(source, device.key, user)
    if first is None or (user and user.viewer_key != first):
        return list(post_ids)
    earlier = View.objects.filter(day=now.date(), viewer=device.key if user else first)
    seen = set(earlier.filter(post_id__in=post_ids).values_list("post_id", flat=True))
    return [post_id for post_id in post_ids if post_id not in seen]


def _first_reader(source: str, device: UUID, user: User | None) -> UUID | None:
    key = f"{redis.prefix('device')}{source}:{device.hex}"
    try:
        first = PAIR([key], user.viewer_key.hex if user else "")
    except redis.RedisUnavailable:
        return None
    return first and UUID(first.decode())
