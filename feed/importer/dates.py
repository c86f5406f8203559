"""Dates as files spell them. One that can be read in two ways is never guessed."""

import calendar
import re
from datetime import UTC, datetime, timedelta
from typing import Literal

from feed.importer.errors import Ambiguous, BadValue, FutureDate
from feed.importer.values import NOTHING

Order = Literal["day-first", "month-first"]

EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
# How far the source's clock may run ahead of this one.
SKEW = timedelta(minutes=1)

MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
} | {"sept": 9}

WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
TIME = r"""(?:
    (?:t|,?\s+(?:at\s+)?)
    (?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?
    \s*(?P<half>[ap]m)?\s*(?:z|utc|gmt)?\s*(?P<offset>[+-]\d\d(?::?\d\d)?)?
)?"""
SPELLINGS = [
    re.compile(WEEKDAY + date + TIME, re.VERBOSE)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<one>\d\d?)(?P<mark>[-/.])(?P<two>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
        r"(?P<day>\d\d?)\.?[-\s](?P<month>[a-z]+)\.?[-\s](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]+)\.?\s(?P<day>\d\d?),?\s(?P<year>\d{4})",
    )
]
UNIX_TIME = re.compile(r"(?P<seconds>\d{9,10}(?:\.\d+)?)|(?P<milliseconds>\d{13})")
SERIAL_NUMBER = re.compile(r"\d{5}(?:[.,]\d+)?")


class Reader:
    """Reads the dates of one import, as naive datetimes in UTC."""

    def __init__(self, order: Order | None = None) -> None:
        self.order = order
        self.earliest = EARLIEST.replace(tzinfo=None)
        self.latest = datetime.now(UTC).replace(tzinfo=None) + SKEW

    def read(self, text: str) -> datetime | None:
        """None for an empty cell. Raises `BadValue` or `Ambiguous`."""
        try:
            try:
                # `fromisoformat` would take some Unix times for dates in the 17th century.
                moment = datetime.fromisoformat(text if text[4:5] == "-" else "")
            except ValueError:
                text = text.strip().lower()
                if text in NOTHING:
                    return None
                moment = self._respelled(text)
            if moment.tzinfo:
                # Several times faster than `astimezone` and `replace`.
                moment = NAIVE_EPOCH + (moment - EPOCH)
        except (ValueError, OverflowError):
            raise BadValue("is not a date like 2024-01-31 18:30:00") from None
        if moment > self.latest:
            raise FutureDate(moment)
        if moment < self.earliest:
            raise BadValue(f"is before {EARLIEST.year}")
        return moment

    def read_end(self, text: str) -> datetime | None:
        """The same for a date that may be in the future."""
        try:
            return self.read(text)
        except FutureDate as error:
            return error.moment

    def _respelled(self, text: str) -> datetime:
        if unix := UNIX_TIME.fullmatch(text):
            return EPOCH + timedelta(**{str(unix.lastgroup): float(text)})
        if SERIAL_NUMBER.fullmatch(text):
            raise Ambiguous(
                "looks like a spreadsheet's day number, which may count from 1900 or 1904. "
                "Format the column as a date and save the file again"
            )
        for spelling in SPELLINGS:
            if match := spelling.fullmatch(text):
                parts = match.groupdict("")
                return datetime.fromisoformat(f"{self._date(parts)}T{_time(parts)}")
        return datetime.fromisoformat(text.upper())

    def _date(self, parts: dict[str, str]) -> str:
        year = int(parts["year"])
        if len(parts["year"]) == 2:
            # No date may be in the future, which settles the century.
            year = self.latest.year - (self.latest.year - year) % 100
        if "one" not in parts:
            day, month = int(parts["day"]), MONTHS.get(parts["month"]) or int(parts["month"])
        elif (self.order or _evident_order(parts)) == "day-first":
            day, month = int(parts["one"]), int(parts["two"])
        else:
            month, day = int(parts["one"]), int(parts["two"])
        return f"{year:04}-{month:02}-{day:02}"


def _evident_order(parts: dict[str, str]) -> Order:
    one, two = int(parts["one"]), int(parts["two"])
    if len(parts["year"]) == 4:
        if two > 12:
            return "month-first"
        if one > 12 or one == two or 0 in (one, two):
            return "day-first"
    raise Ambiguous("can be read as more than one date. Add --dates day-first or month-first")


def _time(parts: dict[str, str]) -> str:
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        if hour > 12:
            raise ValueError
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    minute, second = parts["minute"] or "00", parts["second"] or "00"
    return f"{hour:02}:{minute}:{second}.{parts['fraction'] or 0}{parts['offset']}"
