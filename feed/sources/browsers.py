"""Likes and views from other sites' pages.

Any program can pass for a browser at a listed origin. So whatever makes a row or a like without
the source's word for it is capped for each address and day, by the rules in `ratelimits`.
"""

from collections.abc import Sequence

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest

from engagement import likes
from engagement.likes import LikeResult
from engagement.models import Like
from engagement.storage import batches, sql
from engagement.visibility import PostUnavailable
from feed.counting import views
from feed.http import clients, ratelimits
from feed.models import Post, Source, User
from feed.sources import choices, devices, items, readers, tallies
from feed.sources.visitors import Unproven, Visitor


class Capped(ratelimits.RateLimited):
    def __str__(self) -> str:
        return "Too many guests have liked from your network today. Try again tomorrow."


def like(request: HttpRequest, *, source: Source, visitor: Visitor, item: str) -> LikeResult:
    """Like an item, and make it and the reader if need be. Repeating it changes nothing."""
    if visitor.is_guest and not source.guest_likes:
        raise Unproven("This source takes no likes from guests.")
    post_id = _items(request, source, [item]).get(item)
    if post_id is None:
        raise PermissionDenied("This page is not counted yet, so it cannot be liked.")
    if not Post.objects.filter(pk=post_id, visible=True).exists():
        raise PostUnavailable
    if not visitor.is_guest:
        user_id = readers.ensure(source.name, [visitor.external_id])[visitor.external_id]
        return choices.press(source=source.name, user_id=user_id, post_id=post_id, liked=True)

    known = _account(visitor)
    if known is None:
        _spend(request, "guests", source.name)
    # Guests of earlier days add up, so each item has a cap of its own.
    if known is None or not Like.objects.filter(user_id=known, post_id=post_id).exists():
        _spend(request, "guest_likes", post_id)
    user_id = readers.ensure(source.name, [visitor.external_id], guests=True)[visitor.external_id]
    return likes.add(user_id=user_id, post_id=post_id, source=source.name)


def unlike(request: HttpRequest, *, source: Source, visitor: Visitor, item: str) -> LikeResult:
    """Take a like back, even a guest's where guests may no longer like. It makes nothing."""
    user_id, post_id = _account(visitor), items.find(source.name, [item]).get(item)
    if user_id is None or post_id is None:
        return LikeResult(False, False, tallies.read(source.name, [item])[0]["like_count"])
    if not visitor.is_guest:
        return choices.press(source=source.name, user_id=user_id, post_id=post_id, liked=False)
    result = likes.remove(user_id=user_id, post_id=post_id, source=source.name)
    if result.changed:  # A change of mind does not use up the address's share.
        _count(request, "guest_likes", post_id, -1)
    return result


def view(request: HttpRequest, *, source: Source, visitor: Visitor | None, ids: list[str]) -> int:
    """Count these items as seen, by the site's own rule. Returns how many views are new.

    A guest's key plays no part, since a browser can make any number of them.
    """
    user = None
    if visitor and not visitor.is_guest:
        user_id = readers.ensure(source.name, [visitor.external_id])[visitor.external_id]
        user = User.objects.filter(pk=user_id, is_active=True).only("viewer_key").first()
        if user is None:
            raise likes.AccountInactive
    crawler = user is None and clients.is_crawler(clients.agent(request))
    found = items.find(source.name, ids) if crawler else _items(request, source, ids)
    post_ids = devices.unseen(request, source=source.name, user=user, post_ids=found.values())
    return views.record(request, user=user, post_ids=post_ids, source=source.name)


def _account(visitor: Visitor) -> int | None:
    return readers.find(visitor.source, [visitor.external_id]).get(visitor.external_id)


def _items(request: HttpRequest, source: Source, ids: Sequence[str]) -> dict[str, int]:
    """Find the items, and make as many of the missing ones as the caps allow."""
    found = items.find(source.name, ids)
    missing = [each for each in dict.fromkeys(ids) if each not in found]
    if not missing or not source.max_browser_items:
        return found
    over = -min(_count(request, "browser_items", source.name, len(missing)).remaining, 0)
    if over >= len(missing):
        return found
    with transaction.atomic():
        sql.lock(f"browser items {source.name}")
        room = max(source.max_browser_items - unclaimed(source), 0)
        allowed = missing[: min(len(missing) - over, room)]
        items.ensure(source.name, allowed, unclaimed=True)
    return items.find(source.name, ids)


def unclaimed(source: Source) -> int:
    """How many items browsers have made that the backend has not described."""
    with batches.by_index():
        return Post.objects.filter(source=source, unclaimed=True).count()


def _count(request: HttpRequest, scope: str, what: int | str, amount: int) -> ratelimits.Allowance:
    """Add to the address's windows: one for this source or item, and one for all."""
    account = f"{what} {clients.network(request)}"
    return ratelimits.count(request, scope, account=account, amount=amount)


def _spend(request: HttpRequest, scope: str, what: int | str) -> None:
    allowance = _count(request, scope, what, 1)
    if allowance.remaining < 0:
        raise Capped(allowance.reset_seconds)
