"""The default order of search results: relevance x recency x engagement."""

import math

from ranking.weights import Search

SECONDS_A_DAY = 86_400


def recency(age_seconds: float, weight: Search) -> float:
    """1 for a new post, or one dated in the future, decaying towards the floor."""
    decay = math.exp(-max(age_seconds, 0) / (weight.recency_days * SECONDS_A_DAY))
    return weight.recency_floor + (1 - weight.recency_floor) * decay


def engagement(likes: int, weight: Search) -> float:
    """1 + ln(1 + likes), bent under the ceiling. Unlike a cut, the bend lets every like count."""
    plain = 1 + math.log1p(likes)
    return plain / (1 + (plain / weight.engagement_ceiling) ** 4) ** 0.25


def score(relevance: float, *, age_seconds: float, likes: int, weight: Search) -> float:
    """The root of relevance^power x recency x engagement: the same order, on a cosine's scale."""
    boost = recency(age_seconds, weight) * engagement(likes, weight)
    return relevance * boost ** (1 / weight.power)
