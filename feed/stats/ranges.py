"""A range of UTC days, and the periods that it is divided into."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from django.core.exceptions import ValidationError

UNITS = ("hour", "day", "week", "month")
MAX_PERIODS = 4_000
# With room for the period before the longest range, and for the day after.
EARLIEST, LATEST = date(1000, 1, 1), date(8999, 12, 31)
DAY = timedelta(days=1)
STEPS = {"hour": timedelta(hours=1), "day": DAY, "week": 7 * DAY}


def midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


@dataclass(frozen=True)
class Range:
    """Both days are included. Making one that is backwards or too long raises `ValidationError`."""

    first: date
    last: date
    by: str

    def __post_init__(self) -> None:
        if self.first > self.last:
            raise ValidationError({"from": f"The range would start after its end, {self.last}."})
        if self.periods > MAX_PERIODS:
            advice = "a shorter range" if self.by == "month" else "a shorter range or a longer unit"
            problem = f"This range has {self.periods:,} {self.by}s, and the most is {MAX_PERIODS:,}"
            raise ValidationError({"by": f"{problem}. Choose {advice}."})

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def since(self) -> datetime:
        return midnight(self.first)

    @property
    def until(self) -> datetime:
        return midnight(self.last + DAY)

    @property
    def previous_since(self) -> datetime:
        """The start of as many days just before."""
        return self.since - self.days * DAY

    @property
    def periods(self) -> int:
        if self.by == "month":
            return 12 * (self.last.year - self.first.year) + self.last.month - self.first.month + 1
        return -((self._start - self.until) // STEPS[self.by])

    def starts(self) -> list[datetime]:
        """A week starts on Monday and a month on its first, even if the range starts later."""
        start, numbers = self._start, range(self.periods)
        if self.by != "month":
            return [start + number * STEPS[self.by] for number in numbers]
        months = (divmod(12 * start.year + start.month - 1 + number, 12) for number in numbers)
        return [datetime(year, month + 1, 1, tzinfo=UTC) for year, month in months]

    @property
    def _start(self) -> datetime:
        return self.since - self.first.weekday() * DAY if self.by == "week" else self.since


def unit_for(first: date, last: date, *, most_days: int) -> str:
    """The unit that suits a chart of these days."""
    days = (last - first).days + 1
    return "day" if days <= most_days else "week" if days <= 2 * 366 else "month"
