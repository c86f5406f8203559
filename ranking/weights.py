"""The numbers in both ranking formulas, each with its reason. docs/ranking.md has the formulas."""

import math
from typing import Annotated, Any, NamedTuple, get_type_hints

from django.conf import settings
from django.core import checks

# Neither age nor likes may bury a match whose cosine is this many times as high.
SAFE_LEAD = 1.5

Share = Annotated[float, "from 0 to 1", lambda value: 0 <= value <= 1]
Amount = Annotated[float, "from 0 to 1000", lambda value: 0 <= value <= 1000]
Span = Annotated[float, "from 1 to 1000", lambda value: 1 <= value <= 1000]
Ceiling = Annotated[float, "1 or more, or inf", lambda value: value >= 1]
Count = Annotated[float, "a whole number above 0", lambda value: value >= 1 and value % 1 == 0]


class Search(NamedTuple):
    # Cosines of good and poor matches differ by tens of percent, while recency and engagement
    # differ several times over. Raised to this power, relevance is the strongest of the three.
    power: Span = 5
    # News is stale in a week.
    recency_days: Span = 7
    # What is left of recency in the end: an old answer is still an answer.
    recency_floor: Share = 0.85
    # Engagement bends towards this, so that a viral post is not the answer to every question.
    engagement_ceiling: Ceiling = 5
    # Of two posts that mean the same, the one in the reader's own words comes first.
    word_bonus: Share = 0.05
    # A post with every word ranks at least as this cosine would. The model misses a name or a
    # code in a long text, and this puts such a post above loose matches but below close ones.
    word_floor: Share = 0.6
    # Unrelated texts seldom reach this cosine.
    min_cosine: Share = 0.25
    # Beside a close match, one with under this share of its cosine is noise, which `sort=newest`
    # would put on top.
    min_share_of_best: Share = 0.35
    # What a cosine is worth when the model knows none of the query's words. It then compares
    # spellings, and gives two unrelated codes a cosine of up to 0.9.
    unfamiliar_trust: Share = 0.25
    # For `sort=relevance`, which has no likes to go by: the share of relevance that depends on
    # being like the closest matches. They say in several ways what the query says in one.
    agreement: Share = 0.25

    @property
    def largest_lift(self) -> float:
        """The most that words, age and likes together can multiply a cosine by."""
        boost = self.engagement_ceiling / self.recency_floor if self.recency_floor else math.inf
        return (1 + self.word_bonus) * boost ** (1 / self.power)


class Trending(NamedTuple):
    # This morning's posts give way to this evening's.
    half_life_hours: Span = 6
    # After eight half-lives a like is worth under 0.4%, and reading further back is wasted work.
    window_hours: Span = 48
    # In likes. Seeing a post says much less than liking it.
    signed_in_view: Amount = 0.1
    # In likes. Less again, since it takes no account.
    guest_view: Amount = 0.02
    # In likes. Signed-out views can be manufactured, so all of them together only break near ties.
    guest_ceiling: Amount = 2
    # One friend is not a trend.
    min_likers: Count = 2
    # A post that many members stop to read can trend without likes.
    min_viewers: Count = 20
    # So that no author fills a page.
    per_author: Count = 2
    # An account that likes more posts than this shares that many likes among them. So with views.
    per_account: Ceiling = 10
    # Until then an account has cost nothing but a sign-up, and its likes and views are unproven.
    new_account_days: Amount = 7
    # Posts on which unproven points count in full, so that one which brings in new members trends.
    unproven_places: Count = 2


def search() -> Search:
    return Search(**settings.SEARCH_WEIGHTS)


def trending() -> Trending:
    return Trending(**settings.TRENDING_WEIGHTS)


def check(**kwargs: Any) -> list[checks.CheckMessage]:
    """Refuse unknown names and senseless values, and warn of weights that can bury a match."""
    messages = _errors("SEARCH_WEIGHTS", Search) + _errors("TRENDING_WEIGHTS", Trending)
    if not messages and search().largest_lift >= SAFE_LEAD:
        messages.append(
            checks.Warning(
                "With these TALLYFEED_SEARCH_WEIGHTS, age and likes can bury a match whose cosine "
                f"is {SAFE_LEAD} times as high.",
                hint="Raise power or recency_floor, or lower engagement_ceiling.",
                id="ranking.W001",
            )
        )
    return messages


def _errors(setting: str, kind: type) -> list[checks.CheckMessage]:
    known = get_type_hints(kind, include_extras=True)
    errors: list[checks.CheckMessage] = []
    for name, value in getattr(settings, setting).items():
        if name not in known:
            problem = f"TALLYFEED_{setting} has no weight called {name!r}."
            hint = f"The weights are {', '.join(known)}."
            errors.append(checks.Error(problem, hint=hint, id="ranking.E001"))
            continue
        expected, allows = known[name].__metadata__
        if not allows(value):
            problem = f"In TALLYFEED_{setting}, {name} must be {expected}, not {value:g}."
            errors.append(checks.Error(problem, id="ranking.E002"))
    return errors
