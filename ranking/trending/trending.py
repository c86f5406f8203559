"""The trending list: a ranking that beat computes, and that readers page through unchanged."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from engagement import visibility
from engagement.storage import pagination, sql
from ranking import weights
from ranking.models import Place, Ranking
from ranking.trending import score

PLACES = 500
# At one a minute, a reader has three hours to finish paging.
RANKINGS_KEPT = 180
# Three missed runs.
CURRENT_FOR = timedelta(minutes=3)


class Trending(NamedTuple):
    ids: list[int]
    next_cursor: str | None
    reasons: dict[int, str]  # True at `computed_at`.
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


PAGE = f"""
SELECT ranking.id, computed_at,
       (SELECT computed_at FROM ranking_ranking ORDER BY id DESC LIMIT 1), place.*
FROM (
    SELECT * FROM ranking_ranking WHERE id <= %(ranking)s::bigint ORDER BY id DESC LIMIT 1
) ranking LEFT JOIN LATERAL (
    SELECT position, post_id, reason FROM ranking_place
    WHERE ranking_id = ranking.id AND position > %(after)s::bigint
      AND {visibility.by_id(f"({visibility.LISTED}) AND post.may_trend", "post_id")}
    ORDER BY position LIMIT {{rows}}
) place ON true
ORDER BY position
"""


def page(
    *, reader_id: int | None = None, cursor: str | None = None, limit: int = pagination.PAGE_SIZE
) -> Trending:
    """A page of the latest ranking, or of the one that the cursor came from.

    All readers share the ranking. A post that this one may not see, or that is kept out of
    trending, is skipped, and the next takes its place.
    A bad or expired cursor raises `ValidationError`.
    """
    wanted, after = pagination.position(cursor, sql.MAX_ID, PLACES) if cursor else (sql.MAX_ID, 0)
    parameters = {"ranking": wanted, "after": after, "reader": reader_id or 0}
    rows = sql.prepared(PAGE.format(rows=limit + 1), parameters)
    if cursor and (not rows or rows[0][0] != wanted):
        raise ValidationError({"cursor": "This list has expired. Start again from its first page."})
    if not rows:
        return Trending([], None, {}, None, current=False)
    ranking, computed_at, latest_at = rows[0][:3]
    places = [row[3:] for row in rows if row[3] is not None]
    reasons = {post_id: reason for _, post_id, reason in places[:limit]}
    next_cursor = pagination.next_cursor([(ranking, position) for position, *_ in places], limit)
    current = timezone.now() - latest_at < CURRENT_FOR
    return Trending(list(reasons), next_cursor, reasons, computed_at, current)


@transaction.atomic
def recompute() -> None:
    """Publish a new ranking, and drop the oldest."""
    sql.lock("trending")
    ranking = Ranking.objects.create(computed_at=timezone.now())
    Place.objects.bulk_create(
        Place(ranking=ranking, position=position, post_id=post.post_id, reason=post.reason)
        for position, post in enumerate(score.highest(ranking.computed_at, PLACES), 1)
    )
    Ranking.objects.filter(pk__in=Ranking.objects.order_by("-pk")[RANKINGS_KEPT:]).delete()
    score.drop_old_discounts(ranking.computed_at)


def discount_views(user_ids: Sequence[int]) -> None:
    """Keep these accounts' views out of trending for good, without a record of whose they were.

    Call it in the transaction that deletes the accounts, before their viewer keys are replaced.
    """
    # A ranking that had already read them as suspended would subtract their views twice.
    sql.lock("trending")
    score.discount_views(user_ids, timezone.now())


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
        verdict = f"Trending with {post.reason.lower()}."
    elif not post.qualifies:
        verdict = (
            f"Needs {weight.min_likers:g} recent likers other than its author, "
            f"or {weight.min_viewers:g} signed-in viewers."
        )
    else:
        verdict = (
            f"Qualifies. It is listed from the next ranking if it is among the top {PLACES} "
            f"and its author's top {weight.per_author:g}."
        )
    return Explanation(verdict, position, *(getattr(post, f) for f in Explanation._fields[2:]))
