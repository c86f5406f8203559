import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ranking import weights
from ranking.search import scoring

DEFAULT = weights.Search()
PLAIN = {"power": 1, "recency_floor": 0, "engagement_ceiling": math.inf, "word_bonus": 0}
WEEK = 7 * 86_400

ages = st.floats(-1e12, 1e12)
like_counts = st.integers(0, 2**63)


def score(relevance, age, likes, weight=DEFAULT):
    return scoring.score(relevance, age_seconds=age, likes=likes, weight=weight)


@given(st.floats(0.01, 2 / 3), ages, ages, like_counts, like_counts)
def test_nothing_buries_a_cosine_half_as_high_again(cosine, age, other_age, likes, other_likes):
    with_every_word = cosine * (1 + DEFAULT.word_bonus)
    assert score(1.5 * cosine, age, likes) > score(with_every_word, other_age, other_likes)


@given(st.floats(0, 10 * WEEK), st.integers(0, 10_000_000))
def test_every_like_and_every_hour_counts(age, likes):
    assert score(0.5, age, likes + 1) > score(0.5, age, likes) > score(0.5, age + 3600, likes)


@given(st.floats(0.01, 1), st.floats(0, 20), like_counts)
def test_one_choice_of_weights_gives_the_plain_form(cosine, weeks, likes):
    plain = cosine * math.exp(-weeks) * (1 + math.log(1 + likes))
    assert score(cosine, weeks * WEEK, likes, weights.Search(**PLAIN)) == pytest.approx(plain)


@pytest.mark.parametrize(
    ("setting", "overrides", "expected"),
    [
        ("SEARCH_WEIGHTS", {}, []),
        ("SEARCH_WEIGHTS", {"power": 8}, []),
        ("SEARCH_WEIGHTS", PLAIN, ["ranking.W001"]),
        ("SEARCH_WEIGHTS", {"powr": 8}, ["ranking.E001"]),
        ("SEARCH_WEIGHTS", {"power": 0, "min_cosine": math.nan}, ["ranking.E002"] * 2),
        ("TRENDING_WEIGHTS", {"guest_view": -1, "guest_ceiling": math.inf}, ["ranking.E002"] * 2),
        ("TRENDING_WEIGHTS", {"per_author": 1.5, "min_likers": math.inf}, ["ranking.E002"] * 2),
    ],
)
def test_the_system_check_names_bad_weights(settings, setting, overrides, expected):
    setattr(settings, setting, overrides)
    assert [message.id for message in weights.check()] == expected
