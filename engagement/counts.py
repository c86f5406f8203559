"""How many likes, views and replies a post has, and where each number came from."""

import contextlib
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from django.db import DatabaseError

from engagement import cache, ledger, metrics
from engagement.models import Total
from engagement.storage import redis, sql
from engagement.storage.microbatch import MicroBatcher
from engagement.storage.redis import RedisUnavailable

logger = logging.getLogger(__name__)

Source = Literal["live", "display", "stored"]

# Redis serves nobody else while a script runs, so one call takes at most this many posts.
PUBLISH_BATCH = 500


class Counts(NamedTuple):
    likes: int
    views: int
    source: Source
    replies: int = 0


CountSource = Callable[[Sequence[int]], dict[int, Counts]]


def for_post(post_id: int) -> Counts:
    """The live count. If that read fails, the display count, or else the stored total."""
    return _with_fallback([live, cached, stored], [post_id])[post_id]


def for_list(post_ids: Sequence[int]) -> dict[int, Counts]:
    """Display counts: at most one refresh old, or 20 seconds after a fault."""
    return _with_fallback([cached, _seed, stored], post_ids)


def likes_after(*, post_id: int, transaction_id: str | None, change: int) -> int:
    """The display count of likes once a transaction (None if nothing changed) is added to it."""
    if transaction_id and not sql.in_transaction():
        # A key that was read before this process last sat idle may have missed an outage's changes.
        max_age_ms = int(redis.seconds_since_idle() * 1000)
        with contextlib.suppress(RedisUnavailable):
            likes = cache.change(
                post_id=post_id, transaction_id=transaction_id, likes=change, max_age_ms=max_age_ms
            )
            if likes is not None:
                return max(likes, 0)
        # A key that appears from now on may come from an older read, so it is not to be trusted.
        return _with_fallback([_seed, stored], [post_id])[post_id].likes
    return for_list([post_id])[post_id].likes


def live(post_ids: Sequence[int]) -> dict[int, Counts]:
    """Counts that equal the rows at this moment, at a cost that does not depend on how many."""
    return _labelled(_read(post_ids).counts, "live") if post_ids else {}


def cached(post_ids: Sequence[int]) -> dict[int, Counts]:
    """The posts that Redis has a count for: none if it is down."""
    try:
        shared = _read_redis(post_ids)
    except RedisUnavailable:
        return {}
    found = {post_id: shared[post_id] for post_id in post_ids if post_id in shared}
    metrics.cache_hits.inc(len(found))
    return found


@MicroBatcher
def _read_redis(lists: list[Sequence[int]]) -> list[dict[int, Counts]]:
    """Requests that are served together mostly show the same posts."""
    wanted = list({post_id for post_ids in lists for post_id in post_ids})
    return [_labelled(cache.read(wanted), "display")] * len(lists)


def stored(post_ids: Sequence[int]) -> dict[int, Counts]:
    """The totals as of the last refresh."""
    totals = Total.objects.filter(pk__in=post_ids).values_list("pk", "likes", "views", "replies")
    found = {total[0]: total[1:] for total in totals}
    return _labelled(dict.fromkeys(post_ids, (0, 0, 0)) | found, "stored")


def publish(post_ids: Sequence[int]) -> None:
    """Copy live counts to Redis, if it is up. Call it after the change has committed."""
    if sql.in_transaction():
        return
    with contextlib.suppress(RedisUnavailable):
        for some in sql.split(post_ids, PUBLISH_BATCH):
            cache.store(ledger.read(some))


def refresh(post_ids: Sequence[int] | None = None, *, wait: bool = True) -> int:
    """Fold the ledger and publish the posts that it touched. Returns how many there were."""
    touched = ledger.fold(post_ids, wait=wait)
    publish(touched)
    return len(touched)


def refresh_in_bulk() -> None:
    """`refresh` for thousands of posts that few are reading. Lists read what they show again."""
    ledger.fold()
    with contextlib.suppress(RedisUnavailable):
        cache.expire_all()


def _read(post_ids: Sequence[int]) -> ledger.Reading:
    reading = ledger.read(post_ids)
    if reading.long_tails and not sql.in_transaction():
        with sql.unless_read_only():  # The count is right without the fold.
            refresh(reading.long_tails, wait=False)
    return reading


def _seed(post_ids: Sequence[int]) -> dict[int, Counts]:
    metrics.cache_misses.inc(len(post_ids))
    reading = _read(post_ids)
    # What an open transaction reads may yet be rolled back, so it is shown to nobody else.
    if not sql.in_transaction():
        with contextlib.suppress(RedisUnavailable):
            return _labelled(cache.store(reading), "display")
    return _labelled(reading.counts, "live")


def _with_fallback(sources: list[CountSource], post_ids: Sequence[int]) -> dict[int, Counts]:
    """Try each source in turn for the posts that have no count yet."""
    found: dict[int, Counts] = {}
    for source in sources:
        if not post_ids:
            break
        try:
            found |= source(post_ids)
        except DatabaseError as error:
            if source is sources[-1]:
                raise
            logger.warning("The live count failed (%s); falling back.", type(error).__name__)
        post_ids = [post_id for post_id in post_ids if post_id not in found]
    return found


def _labelled(numbers: Mapping[int, Sequence[int]], source: Source) -> dict[int, Counts]:
    """Each sequence starts with likes, views and replies. None is shown below zero."""
    return {
        post_id: Counts(max(each[0], 0), max(each[1], 0), source, max(each[2], 0))
        for post_id, each in numbers.items()
    }
