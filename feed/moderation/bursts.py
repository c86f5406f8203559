"""Finding suspicious posts: those with a burst of likes from new accounts. It only suggests."""

import statistics
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import F, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Least, Now
from django.db.models.lookups import IsNull
from django.utils import timezone

from engagement.models import Like, Total
from engagement.storage import batches, sql
from feed.models import Post
from feed.moderation.models import POST_IS_READABLE, Burst, Watermark
from ranking.models import RingMember

# A burst is at least this many likes within the window from accounts that were this new, and at
# least as many as all other accounts gave the post in the same time.
MIN_LIKES = 10
WINDOW = timedelta(hours=1)
NEW_ACCOUNT = timedelta(days=3)
# Once listed, a post stays while this many are left: suspending some of a ring clears no other.
MIN_LEFT = 2

# Older likes, such as imported ones, start no search.
RECENT = timedelta(days=7)
# How many likes a search reads in one step, and how many of one post's latest.
LIKES_PER_STEP = 100_000
LIKES_PER_POST = 5_000


class Sample(NamedTuple):
    like_id: int
    liked_at: datetime
    # None for an imported account, which was a member before it came here, and for a source's.
    joined_at: datetime | None

    @property
    def is_new(self) -> bool:
        return self.joined_at is not None and self.liked_at - self.joined_at < NEW_ACCOUNT


def listed() -> QuerySet[Burst]:
    """The bursts to review, on posts that readers can see. A ring is listed once, as a group."""
    author = Post.objects.filter(pk=OuterRef(OuterRef("post_id"))).values("author_id")
    ring = RingMember.objects.filter(user_id=Subquery(author), cleared=False).values("ring_id")
    return Burst.objects.filter(
        POST_IS_READABLE, IsNull(Subquery(ring), True), cleared=False, new_likes__gte=MIN_LEFT
    )


JOINED_AT = "(SELECT created_at FROM feed_user WHERE id = liked.user_id AND source_id IS NULL)"
LIKED_BY_NEW_ACCOUNTS = f"""
SELECT DISTINCT post_id FROM engagement_like liked
WHERE id > %(after)s AND id <= %(last)s AND created_at > %(since)s
  AND created_at - {JOINED_AT} < %(new)s
"""


def search(seconds: float = 5) -> None:
    """Look at each post that a new account has liked since the last search.

    It stops after about this long, and the next search goes on from there.
    """
    deadline = time.monotonic() + seconds
    after = Watermark.objects.get_or_create(pk=1)[0].like_id
    newest = Like.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    ages = {"since": timezone.now() - RECENT, "new": NEW_ACCOUNT}
    while True:
        last = min(after + LIKES_PER_STEP, newest)
        with batches.by_index():
            liked = sql.rows(LIKED_BY_NEW_ACCOUNTS, {"after": after, "last": last} | ages)
        for (post_id,) in liked:
            _examine(post_id)
        Watermark.objects.update(like_id=last)
        after = last
        if last == newest or time.monotonic() > deadline:
            break

    # Unlikes and deleted accounts make a burst smaller.
    folded_at = Subquery(Total.objects.filter(pk=OuterRef("post_id")).values("folded_at"))
    changed = listed().alias(folded_at=folded_at).filter(folded_at__gt=F("counted_at"))
    recount(list(changed.order_by("counted_at").values_list("post_id", flat=True)[:20]))


def recount(post_ids: Sequence[int]) -> None:
    """Bring these posts' bursts up to date with likes that have gone or come back."""
    for burst in Burst.objects.filter(post_id__in=post_ids, cleared=False):
        new = sum(like.is_new for like in likes_in(burst))
        Burst.objects.filter(pk=burst.pk).update(new_likes=new, counted_at=Now())
        if new < MIN_LIKES:
            _examine(burst.post_id)


@batches.by_index()
def likes_in(burst: Burst) -> list[Sample]:
    """The likes of a burst that are still counted."""
    likes = _sample(burst.post_id, first=burst.first_like_id, last=burst.last_like_id)
    return [like for like in likes if burst.started_at <= like.liked_at <= burst.ended_at]


def id_ranges(post_ids: Sequence[int]) -> dict[int, tuple[int, int]]:
    """For each listed post, the ids of its burst's first and last like."""
    rows = listed().filter(post_id__in=post_ids)
    ranges = rows.values_list("post_id", "first_like_id", "last_like_id")
    return {post_id: (first, last) for post_id, first, last in ranges}


def clear(last_seen: Mapping[int, int]) -> None:
    """Clear each post's likes up to the given id. A burst among the later ones is listed next."""
    for post_id, like_id in last_seen.items():
        last = Least("last_like_id", Value(like_id))
        Burst.objects.filter(post_id=post_id).update(cleared=True, cleared_to=last)
        # A post lists only its strongest burst, so a later one may be waiting behind it.
        _examine(post_id)


def strongest(likes: Sequence[Sample]) -> Sequence[Sample]:
    """The burst with the most new accounts among likes in order of time, or else nothing."""
    best, most, start = slice(0), MIN_LIKES - 1, 0
    window: Counter[bool] = Counter()
    for end, like in enumerate(likes):
        window[like.is_new] += 1
        if not like.is_new:
            continue
        # A burst begins, as it ends, with a new account's like.
        while not likes[start].is_new or like.liked_at - likes[start].liked_at > WINDOW:
            window[likes[start].is_new] -= 1
            start += 1
        if window[True] > most and window[True] >= window[False]:
            best, most = slice(start, end + 1), window[True]
    return likes[best]


@batches.by_index()
def _examine(post_id: int) -> None:
    known = Burst.objects.select_for_update().filter(post_id=post_id).first()
    likes = _sample(post_id, first=known.cleared_to + 1 if known else 0)
    likes.sort(key=lambda like: (like.liked_at, like.like_id))
    burst, to_beat = strongest(likes), 0
    if known and not known.cleared:
        to_beat = known.new_likes
        if not burst and to_beat < MIN_LIKES:
            burst = _stragglers(likes, known)
    if sum(like.is_new for like in burst) > to_beat:
        Burst.objects.update_or_create(post_id=post_id, defaults=_evidence(burst))


def _stragglers(likes: Sequence[Sample], burst: Burst) -> Sequence[Sample]:
    """New accounts' likes around a burst that has shrunk, however thinly they are spread."""
    start, end = burst.started_at - NEW_ACCOUNT, burst.ended_at + NEW_ACCOUNT
    near = [n for n, like in enumerate(likes) if like.is_new and start <= like.liked_at <= end]
    return likes[near[0] : near[-1] + 1] if near else []


def _evidence(burst: Sequence[Sample]) -> dict[str, Any]:
    new = [like for like in burst if like.is_new]
    signups = [like.joined_at for like in new if like.joined_at]
    ages = [
        max((like.liked_at - at).total_seconds(), 0) for like, at in zip(new, signups, strict=True)
    ]
    return {
        "first_like_id": min(like.like_id for like in burst),
        "last_like_id": max(like.like_id for like in burst),
        "started_at": burst[0].liked_at,
        "ended_at": burst[-1].liked_at,
        "new_likes": len(new),
        "other_likes": len(burst) - len(new),
        "median_age": timedelta(seconds=statistics.median(ages)),
        "signup_span": max(signups) - min(signups),
        "counted_at": timezone.now(),
        "cleared": False,
    }


# `batches.under` explains the ANY.
SAMPLE = f"""
SELECT id, created_at, {JOINED_AT} FROM (
    SELECT * FROM engagement_like
    WHERE post_id = ANY(ARRAY[%(post)s::bigint]) AND id BETWEEN %(first)s AND %(last)s
    ORDER BY post_id DESC, id DESC LIMIT %(rows)s
) liked
WHERE created_at IS NOT NULL
"""


def _sample(post_id: int, *, first: int, last: int = sql.MAX_ID) -> list[Sample]:
    parameters = {"post": post_id, "first": first, "last": last, "rows": LIKES_PER_POST}
    return [Sample(*row) for row in sql.rows(SAMPLE, parameters)]
