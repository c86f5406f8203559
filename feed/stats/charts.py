"""Bar charts as SVG paths. A chart stretches to its page, and its lettering is HTML beside it."""

import math
from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from feed.stats.ranges import DAY, Range

HEIGHT = 100
STEPS = [f"V{HEIGHT - height}h1" for height in range(HEIGHT + 1)]
# With more bars than this they are too thin for a gap, or to point at.
MOST_APART = 120


class Chart(NamedTuple):
    ceiling: int  # What the full height stands for.
    bars: str
    part: str  # The bars of a part of each number, drawn over them.
    peak: int  # The place of the tallest bar.


def draw(numbers: Sequence[float], part: Sequence[float] = ()) -> Chart:
    """In a box that is HEIGHT high, and as wide as there are numbers."""
    tallest = max(numbers)
    top = ceiling(tallest)
    return Chart(top, _bars(numbers, top), _bars(part, top), numbers.index(tallest))


def ceiling(number: float) -> int:
    """The next round number whose half is a whole one."""
    if number <= 10:
        return max(2 * math.ceil(number / 2), 2)
    tenth = 10 ** (len(str(math.ceil(number))) - 2)
    steps = (10, 12, 16, 20, 24, 30, 40, 50, 60, 80, 100)
    return next(step * tenth for step in steps if step * tenth >= number)


def _bars(numbers: Sequence[float], top: int) -> str:
    # One like beside a million still shows.
    heights = [min(round(HEIGHT * number / top), HEIGHT) or int(number > 0) for number in numbers]
    if len(heights) > MOST_APART:
        return f"M0 {HEIGHT}{''.join([STEPS[height] for height in heights])}V{HEIGHT}z"
    bars = enumerate(heights)
    return "".join(
        f"M{place}.1 {HEIGHT}v-{height}h.8v{height}z" for place, height in bars if height
    )


def day(moment: date) -> str:
    return moment.strftime("%-d %b %Y")


def labels(span: Range, starts: Sequence[datetime]) -> list[str]:
    """A name for each period. A week is named for those of its days that are in the range."""
    if span.by == "week":
        ends = [
            (max(start, span.since), min(start + 7 * DAY, span.until) - DAY) for start in starts
        ]
        return [
            day(one) if one == other else f"{one:%-d %b} to {day(other)}" for one, other in ends
        ]
    pattern = {"hour": "%-d %b %H:00", "day": "%-d %b %Y", "month": "%b %Y"}[span.by]
    return [start.strftime(pattern) for start in starts]


def axis(span: Range, starts: Sequence[datetime]) -> list[str]:
    """Short names for the first, the middle and the last period, or for each of a few."""
    same_year = span.first.year == span.last.year
    days = "%-d %b" if same_year else "%-d %b %Y"
    pattern = {"hour": "%-d %b %H:00", "month": "%b %Y"}.get(span.by, days)
    places = range(len(starts)) if len(starts) <= 4 else (0, len(starts) // 2, -1)
    return [max(starts[place], span.since).strftime(pattern) for place in places]
