import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feed.stats import charts
from feed.stats.ranges import DAY, UNITS, Range


@given(st.integers(1, 10**12) | st.floats(0.01, 1000))
def test_the_scale_holds_the_tallest_bar_and_has_a_whole_half(tallest):
    ceiling = charts.ceiling(tallest)
    assert tallest <= ceiling <= max(2 * tallest, 2)
    assert ceiling % 2 == 0


def test_bars_are_in_proportion_and_the_smallest_still_shows():
    chart = charts.draw([0, 1000, 500, 1])
    bars = re.findall(r"M(\d+)\.1 100v-([\d.]+)", chart.bars)
    assert bars == [("1", "100"), ("2", "50"), ("3", "1")]
    assert chart.peak == 1
    outline = charts.draw([0, 1000, 500, 1] * 40).bars
    assert re.findall(r"V(\d+)h1", outline) == ["100", "0", "50", "99"] * 40


@given(st.dates(date(1990, 1, 1), date(2090, 1, 1)), st.integers(0, 160), st.sampled_from(UNITS))
def test_the_periods_cover_a_range_and_no_more(first, more_days, by):
    span = Range(first, first + more_days * DAY, by)
    starts = span.starts()
    assert starts[0] <= span.since
    assert all(span.since < start < span.until for start in starts[1:])
    longer = Range(first, span.last + (31 if by != "hour" else 1) * DAY, by).starts()
    assert longer[len(starts)] >= span.until


@pytest.mark.parametrize(
    ("last", "labels"),
    [
        (date(2026, 1, 5), ["1 Jan to 4 Jan 2026", "5 Jan 2026"]),
        (date(2026, 1, 11), ["1 Jan to 4 Jan 2026", "5 Jan to 11 Jan 2026"]),
    ],
)
def test_a_week_is_named_for_its_days_in_the_range(last, labels):
    span = Range(date(2026, 1, 1), last, "week")
    assert charts.labels(span, span.starts()) == labels
