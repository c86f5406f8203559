"""Why a post trends, in a reader's words: "412 likes in the last 6 hours"."""

from typing import Any, Self

from django.template.defaultfilters import pluralize

from ranking import weights
from ranking.trending.score import Score


class Reason(str):
    """Totals are kept by clock hour, so a period that cuts a busy one has a lower bound."""

    parts: tuple[bool, float, int, bool]

    def __new__(cls, by_views: bool, hours: float, count: int, at_least: bool) -> Self:
        counted = f"{count:,} {'view' if by_views else 'like'}{pluralize(count)}"
        period = "hour" if hours == 1 else f"{hours:g} hours"
        reason = super().__new__(cls, f"{'At least ' * at_least}{counted} in the last {period}")
        reason.parts = by_views, hours, count, at_least
        return reason

    def __getnewargs__(self) -> Any:
        return self.parts

    def beside(self, *, likes: int, views: int) -> "Reason":
        """The reason for a card with these counts, which may be a few seconds behind it."""
        by_views, hours, count, _ = self.parts
        shown = views if by_views else likes
        return self if count <= shown else Reason(by_views, hours, shown, True)


def subject(post: Score) -> dict[str, Any]:
    """What a post's reason counts, and over how many hours: whichever gave most of its score."""
    weight = weights.trending()
    by_views = post.likes < weight.min_likers or post.like_points * 2 < post.signed_in_points
    fresh, whole = post.fresh_likes, post.likes
    if by_views:
        fresh, whole = post.fresh_views, post.signed_in_views + post.guest_views
    hours = weight.half_life_hours if fresh * 2 > whole else weight.window_hours
    return {"by_views": by_views, "hours": min(hours, weight.window_hours)}
