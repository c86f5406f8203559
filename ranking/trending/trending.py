"""The trending list: a ranking that beat computes, and that readers page through unchanged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain, groupby, islice
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from engagement import visibility
from engagement.storage import batches, pagination, sql
from ranking import weights
from ranking.models import Discount, Place, Ranking, WithdrawnLike
from ranking.trending import discounts, reasons, rings, score
from ranking.trending.discounts import Counted
from ranking.trending.reasons import Reason

PLACES = 500
# The best posts by their plain scores are examined, and discounts drop some of them.
CANDIDATES = 2 * PLACES
# At one a minute, a reader has three hours to finish paging.
RANKINGS_KEPT = 180
# Three missed runs.
CURRENT_FOR = timedelta(minutes=3)


class Trending(NamedTuple):
    ids: list[int]
    next_cursor: str | None
    reasons: dict[int, Reason]  # True as the page is read.
    computed_at: datetime | None  # None until the job has first run.
    current: bool  # False if the job has stopped, or never run.


class Explanation(NamedTuple):
    """The parts of a post's score as they are now, and where it stands in the latest ranking."""

    verdict: str
    position: int | None = None
    score: float = 0
    likes: int = 0
    like_points: float = 0
    signed_in_views: int = 0
    signed_in_points: float = 0
    guest_views: int = 0
    guest_points: float = 0
    share: float = 1  # Of the score, which the latest ranking counted.


# A post whose likes or views have all gone since the ranking has no reason left to be in it.
PAGE = """
SELECT ranking.id, computed_at,
       (SELECT computed_at FROM ranking_ranking ORDER BY id DESC LIMIT 1), place.*
FROM (
    SELECT * FROM ranking_ranking WHERE id <= %(ranking)s::bigint ORDER BY id DESC LIMIT 1
) ranking LEFT JOIN LATERAL (
    SELECT position, post_id, by_views, hours, recent.* FROM (
        SELECT * FROM ranking_place
        WHERE ranking_id = ranking.id AND source = %(source)s AND position > %(after)s::bigint
          AND {listed}
        ORDER BY position OFFSET 0
    ) listed, ranking_recent(post_id, by_views, hours, %(now)s) recent
    WHERE recent.count > 0 ORDER BY position LIMIT {rows}
) place ON true
ORDER BY position
"""


def page(
    *,
    reader_id: int | None = None,
    cursor: str | None = None,
    limit: int = pagination.PAGE_SIZE,
    source: str | None = None,
) -> Trending:
    """A page of the latest ranking, or of the one that the cursor came from.

    All readers share the ranking. A post that this one may not see, or that is kept out of
    trending, is skipped, and the next takes its place.
    A bad or expired cursor raises `ValidationError`.
    """
    wanted, after = pagination.position(cursor, sql.MAX_ID, PLACES) if cursor else (sql.MAX_ID, 0)
    now = timezone.now()
    listed = visibility.by_id(f"{visibility.listed(source)} AND post.may_trend", "post_id")
    parameters = {"ranking": wanted, "after": after, "reader": reader_id or 0, "now": now}
    rows = sql.prepared(
        PAGE.format(listed=listed, rows=limit + 1), parameters | {"source": source or ""}
    )
    if cursor and (not rows or rows[0][0] != wanted):
        raise ValidationError({"cursor": "This list has expired. Start again from its first page."})
    if not rows:
        return Trending([], None, {}, None, current=False)
    ranking, computed_at, latest_at = rows[0][:3]
    places = [row[3:] for row in rows if row[3] is not None]
    why = {post_id: Reason(*parts) for _, post_id, *parts in places[:limit]}
    next_cursor = pagination.next_cursor([(ranking, position) for position, *_ in places], limit)
    return Trending(list(why), next_cursor, why, computed_at, now - latest_at < CURRENT_FOR)


def recompute() -> None:
    """Publish a new ranking for the community and for each active source, and drop the oldest."""
    with transaction.atomic():
        sql.lock("trending")
        now = timezone.now()
        candidates = score.highest(now, CANDIDATES)
        score.drop_old_discounts(now)
    counted = {
        source: (discounts.of_source if source else discounts.of_community)(list(posts), now)
        for source, posts in groupby(candidates, lambda post: post.source)
    }
    _publish(counted, now)
    discounts.forget_withdrawn_likes(now)
    rings.forget_old(now)


@transaction.atomic
def _publish(counted: dict[str, list[Counted]], now: datetime) -> None:
    sql.lock("ranking")
    ranking = Ranking.objects.create(computed_at=now)
    places = (
        Place(
            ranking=ranking,
            source=source,
            position=position,
            post_id=post.post_id,
            **reasons.subject(post),
        )
        for source, posts in counted.items()
        for position, post in enumerate(islice(_in_order(posts), PLACES), 1)
    )
    Place.objects.bulk_create(places, batch_size=batches.ROWS)
    Ranking.objects.filter(pk__in=Ranking.objects.order_by("-pk")[RANKINGS_KEPT:]).delete()
    Discount.objects.all().delete()
    shares = (
        Discount(post_id=each.post.post_id, share=each.score / each.post.score)
        for each in chain(*counted.values())
        if each.score < each.post.score * 0.99
    )
    Discount.objects.bulk_create(shares, batch_size=batches.ROWS)


def _in_order(posts: list[Counted]) -> Iterator[score.Score]:
    """A source's items share an author, and have no limit."""
    places: Counter[int] = Counter()
    most = weights.trending().per_author
    for each in sorted(posts, key=lambda e: (e.score, e.in_full, e.post.post_id), reverse=True):
        places[each.post.author_id] += each.qualifies
        if each.qualifies and (each.post.source or places[each.post.author_id] <= most):
            yield each.post


def discount_views(user_ids: Sequence[int]) -> None:
    """Keep these accounts' views out of trending for good, without a record of whose they were.

    Call it in the transaction that deletes the accounts, before their viewer keys are replaced.
    """
    # A ranking that had already read them as suspended would subtract their views twice.
    sql.lock("trending")
    score.discount_views(user_ids, timezone.now())
    WithdrawnLike.objects.filter(user_id__in=user_ids).delete()


def explain(post_id: int) -> Explanation:
    """Why any post trends or does not, for moderators."""
    weight = weights.trending()
    post = score.of_post(post_id, timezone.now())
    if post is None:
        return Explanation(f"No likes or views in the last {weight.window_hours:g} hours.")
    latest = Ranking.objects.order_by("-pk").values("pk")[:1]
    places = Place.objects.filter(ranking_id=latest, post_id=post_id)
    position = places.values_list("position", flat=True).first() if post.allowed else None
    if not post.allowed:
        verdict = "A reply, out of sight, or kept out of trending by a moderator."
    elif position:
        verdict = "Trending."
    elif not post.qualifies:
        verdict = (
            f"Needs {weight.min_likers:g} recent likers other than its author, "
            f"or {weight.min_viewers:g} signed-in viewers."
        )
    else:
        own = "" if post.source else f" and its author's top {weight.per_author:g}"
        verdict = (
            f"It is listed from the next ranking if it is among the top {PLACES}{own}, "
            "and qualifies without any ring and any likes that were given again."
        )
    parts = (getattr(post, name) for name in Explanation._fields[2:-1])
    share = Discount.objects.filter(pk=post_id).values_list("share", flat=True).first()
    return Explanation(verdict, position, *parts)._replace(share=1 if share is None else share)
