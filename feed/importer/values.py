"""Each reader takes a cell's text and returns its value, or raises `BadValue`."""

import re
from collections.abc import Callable
from decimal import Decimal

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from feed.importer.errors import BadValue
from feed.models import MAX_EXTERNAL_ID, Post

# How databases write an empty date, number or flag.
NOTHING = {"", "null", r"\n"}
FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
FORMATS = {
    **dict.fromkeys(
        [*NOTHING, "plain", "text", "plaintext", "text/plain"], Post.Format.PLAIN.value
    ),
    **dict.fromkeys(["markdown", "md", "text/markdown"], Post.Format.MARKDOWN.value),
}
MAX_EMAIL = 254
MAX_SOURCE = 100
MAX_COUNT = 10**15

# How data frames and spreadsheets rewrite a whole number: 7.0, or 1.2E+01.
REWRITTEN = re.compile(r"(?:0|[1-9]\d*)\.0|\d(?:[.,]\d+)?[eE]\+\d{1,3}")
GROUPED = re.compile(r"([1-9]\d{0,2}([\s,.'\u2019])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,]0+)?")
NUMBER = re.compile(r"\d{1,20}(?:[.,]\d{1,20})?(?:e\+?\d\d?)?")


def limited(length: int) -> Callable[[str], str]:
    def read(text: str) -> str:
        text = text.strip()
        if len(text) > length:
            raise BadValue(f"has more than {length:,} characters")
        if "\0" in text:
            raise BadValue("holds a null character")
        return text

    return read


def one_of(choices: list[str]) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in choices:
            raise BadValue(f"is none of {', '.join(choices)}")
        return text

    return read


_short_key = limited(MAX_EXTERNAL_ID)


def key(text: str) -> str:
    """One of the source's ids."""
    if text.isalnum() and len(text) <= MAX_EXTERNAL_ID:
        return text
    text = _short_key(text)
    if not REWRITTEN.fullmatch(text):
        return text
    number = Decimal(text.replace(",", "."))
    if int(number.as_tuple().exponent) > 0:
        raise BadValue("is a long number that has been rounded")
    return str(int(number)) if number == int(number) else text


def source(text: str) -> str:
    """A source's name, which is also a part of the address of its old links."""
    name = limited(MAX_SOURCE)(text)
    if "/" in name or not name.isprintable() or name in (".", ".."):
        raise BadValue("cannot be part of an address")
    return name


def email(text: str) -> str:
    address = limited(MAX_EMAIL)(text)
    if address.lower() in NOTHING:
        return ""
    try:
        validate_email(address)
    except ValidationError:
        raise BadValue("is not an email address") from None
    return address


def flag(text: str) -> bool | None:
    text = text.strip().lower()
    if text not in FLAGS and text not in NOTHING:
        raise BadValue("is neither true nor false")
    return FLAGS.get(text)


def post_format(text: str) -> str:
    try:
        return FORMATS[text.strip().lower()]
    except KeyError:
        raise BadValue("is neither plain nor markdown") from None


def count(text: str) -> int | None:
    """A whole number, so a separator before three digits can only mark thousands."""
    text = text.strip().lower()
    if text in NOTHING:
        return None
    if grouped := GROUPED.fullmatch(text):
        if text.partition(".")[2] == "000" and grouped[2] == ".":
            raise BadValue("may or may not be in thousands")
        text = grouped[1].replace(grouped[2], "")
    if not NUMBER.fullmatch(text) or (number := Decimal(text.replace(",", "."))) != int(number):
        raise BadValue("is not a whole number of 0 or more")
    if number > MAX_COUNT:
        raise BadValue(f"is more than {MAX_COUNT:,}")
    return int(number)
