"""How many posts, replies, links and mentions a newcomer may write."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.template.defaultfilters import pluralize
from django.utils import timezone

from feed.http.ratelimits import RateLimited
from feed.spam import standing
from feed.spam.models import Use
from feed.spam.standing import Newcomer

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
PER_HOUR = {"posts": 5, "replies": 15, "links": 10, "mentions": 10}
# Each window, and how many hours' allowance it holds.
WINDOWS = {"an hour": (HOUR, 1), "a day": (DAY, 3)}
# This many points add the starting allowance once more.
POINTS_PER_STEP = 5


class Limit(NamedTuple):
    kind: str
    most: int
    per: str
    left: int

    def __str__(self) -> str:
        return f"{self.most} {self.kind} {self.per}"


class Exceeded(RateLimited):
    def __init__(self, limit: Limit, wanted: int, wait_seconds: int) -> None:
        super().__init__(wait_seconds)
        fewer = f", or use fewer {limit.kind} now" if wanted > 1 and limit.left > 0 else ""
        self.args = (
            f"New accounts start with a small allowance, and yours is {limit} for now."
            f" You can send this in {_in_words(wait_seconds)}{fewer}.",
        )


def spend(newcomer: Newcomer, wanted: Mapping[str, int]) -> Limit | None:
    """Take these numbers from the allowance, or raise `Exceeded`.

    Returns a limit that several writes have used up, so that one more like this would pass it.
    The caller holds a lock, so that parallel writes are counted in turn.
    """
    now, wanted = timezone.now(), {kind: number for kind, number in wanted.items() if number}
    if not wanted:
        return None
    uses = list(Use.objects.filter(account_id=newcomer.id, created_at__gt=now - DAY))

    def passed(at: datetime) -> Limit | None:
        limits = _limits(newcomer, uses, at)
        return next((each for each in limits if wanted.get(each.kind, -math.inf) > each.left), None)

    if limit := passed(now):
        when = next(at for at in _changes(newcomer, uses) if at > now and not passed(at))
        raise Exceeded(limit, wanted[limit.kind], math.ceil((when - now).total_seconds()))
    Use.objects.create(account_id=newcomer.id, created_at=now, **wanted)
    # A refusal rolls its transaction back, so this looks ahead to one.
    begun = (each for each in _limits(newcomer, uses, now) if each.left < each.most)
    return next((each for each in begun if 2 * wanted.get(each.kind, -math.inf) > each.left), None)


def _limits(newcomer: Newcomer, uses: Sequence[Use], at: datetime) -> Iterator[Limit]:
    if not newcomer.is_new(at):
        return
    for per, (window, hours) in WINDOWS.items():
        recent = [use for use in uses if use.created_at > at - window]
        for kind, start in PER_HOUR.items():
            most = hours * (start + start * newcomer.points(at) // POINTS_PER_STEP)
            yield Limit(kind, most, per, most - sum(getattr(use, kind) for use in recent))


def _changes(newcomer: Newcomer, uses: Sequence[Use]) -> list[datetime]:
    """When more is allowed: a use leaves a window, or the account is a day older."""
    expiries = [use.created_at + window for use in uses for window, _ in WINDOWS.values()]
    days = [newcomer.joined_at + DAY * n for n in range(standing.POINTS_NEEDED + 1)]
    return sorted(expiries + days)


def _in_words(seconds: int) -> str:
    """Rounded up, so that the wait is over by then."""
    units = (("day", 86_400), ("hour", 3_600))
    unit, length = next((each for each in units if seconds > 2 * each[1]), ("minute", 60))
    number = math.ceil(seconds / length)
    return f"{number} {unit}{pluralize(number)}"


def prune() -> None:
    Use.objects.filter(created_at__lt=timezone.now() - DAY).delete()
