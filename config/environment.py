"""Reads settings from the environment. An empty variable is unset, and a bad one is named."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from config.stack import StackError

T = TypeVar("T")


def read(name: str, parse: Callable[[str], T], default: str = "") -> T:
    """`parse` raises ValueError with what it expects. The value, perhaps secret, is not shown."""
    try:
        return parse(os.environ.get(name, "").strip() or default)
    except ValueError as error:
        raise StackError(f"{name} must be {error}.") from None


ASSIGNMENT = re.compile(
    r"""(?P<name>\w+) \s*=\s*
    (?: '(?P<single>[^']*)' | "(?P<double>(?:[^"\\]|\\.)*)" | (?P<bare>(?!['"])(?:[^\\]|\\.)*) )""",
    re.VERBOSE,
)


def from_file(file: Path) -> dict[str, str]:
    """The variables in a file, read as systemd reads an EnvironmentFile: `&` and `$` are text."""
    try:
        lines = [line.strip() for line in file.read_text().split("\n")]
    except (OSError, UnicodeError) as error:
        raise StackError(f"Cannot read {file}: {getattr(error, 'strerror', error)}.") from None
    variables = {}
    for number, line in enumerate(lines, start=1):
        if not line or line.startswith(("#", ";")):
            continue
        if not (found := ASSIGNMENT.fullmatch(line)):
            raise StackError(f"{file}, line {number}, must be NAME=VALUE, all on one line.")
        variables[found["name"]] = (
            found["single"]
            or re.sub(r'\\(["\\`$])', r"\1", found["double"] or "")
            or re.sub(r"\\(.)", r"\1", found["bare"] or "")
        )
    return variables


def flag(text: str) -> bool:
    if text.lower() not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return text.lower() in ("true", "yes", "on", "1")


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ValueError("a whole number")
    return int(text)


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ValueError("a whole number above 0")
    return int(text)


def days_to_keep(least: int) -> Callable[[str], int | None]:
    def parse(text: str) -> int | None:
        if text and not (text.isdecimal() and len(text) < 6 and int(text) >= least):
            raise ValueError(
                f"unset, or a whole number from {least} to 99999: trending, and counting each "
                f"viewer once, need the views of the last {least} days"
            )
        return int(text) if text else None

    return parse


def amount(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ValueError("a number above 0")


def weights(text: str) -> dict[str, float]:
    try:
        pairs = [pair.split("=") for pair in text.split(",") if pair.strip()]
        return {name.strip(): float(value) for name, value in pairs}
    except ValueError:
        raise ValueError("a list like name=1.5,other=2") from None
