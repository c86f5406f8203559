"""Each reader takes a cell's text and returns its value, or raises `BadValue`."""

import contextlib
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal

import orjson
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from feed.importer.errors import BadValue, Mended
from feed.models import MAX_EXTERNAL_ID, MAX_USERNAME, USERNAME_PATTERN, Post
from feed.models.posts import MAX_URL
from feed.posts import excerpts

# How databases write an empty date, number or flag.
NOTHING = {"", "null", r"\n"}
# Text may be the word "null", so there only these spellings are nothing.
NULLS = {"NULL", r"\N"}
FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
HTML = "html"
FORMATS = {
    **dict.fromkeys(NOTHING, ""),
    **dict.fromkeys(["plain", "text", "plaintext", "text/plain"], Post.Format.PLAIN.value),
    **dict.fromkeys([HTML, "htm", "xhtml", "text/html"], HTML),
    **dict.fromkeys(["markdown", "md", "text/markdown"], Post.Format.MARKDOWN.value),
}
MAX_EMAIL = 254
MAX_SOURCE = 100
MAX_COUNT = 10**15

# How data frames and spreadsheets rewrite a whole number: 7.0, or 1.2E+01.
REWRITTEN = re.compile(r"(?:0|[1-9]\d*)\.0|\d(?:[.,]\d+)?[eE]\+\d{1,3}")
GROUPED = re.compile(r"([1-9]\d{0,2}([\s,.'\u2019])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,]0+)?")
NUMBER = re.compile(r"\d{1,20}(?:[.,]\d{1,20})?(?:e\+?\d\d?)?")
WEB_ADDRESS = re.compile(r"(?i)https?://[^\s/?#\0]+(?:[/?#][^\x00-\x1f]*)?")
TAG_SEPARATOR = re.compile(r"[,;|<>\n]")


def fit(text: str, length: int) -> str:
    """The text if it can be stored. Else `Mended` has as much of it as can."""
    kept = text.replace("\0", "")
    if len(kept) > length:
        start = excerpts.of_text(kept, length - len(" …"), lines=length)
        raise Mended(f"has more than {length:,} characters", "is shortened", start)
    if kept != text:
        raise Mended("holds a null character", "is kept without it", kept)
    return text


def limited(length: int) -> Callable[[str], str]:
    return lambda text: fit(text.replace("\r\n", "\n").strip(), length)


def one_of(choices: list[str]) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in choices:
            raise BadValue(f"is none of {', '.join(choices)}")
        return text

    return read


def exact_key(text: str) -> str:
    try:
        return fit(text, MAX_EXTERNAL_ID)
    except Mended as error:  # A part of an id could be another's.
        raise BadValue(str(error)) from None


def key(text: str) -> str:
    """One of the source's ids."""
    if text.isalnum() and len(text) <= MAX_EXTERNAL_ID:
        return text
    text = exact_key(text.strip())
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


def valid_name(username: str, *, fallback: str = "user") -> str:
    """The nearest username that this site allows."""
    if not re.fullmatch(USERNAME_PATTERN, username):
        letters = unicodedata.normalize("NFKD", username)
        unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
        username = re.sub(r"[^A-Za-z0-9_.-]+", "_", unaccented).strip("_.-") or fallback
    return username[:MAX_USERNAME]


def email(text: str) -> str:
    address = text.strip()
    if address.lower() in NOTHING:
        return ""
    with contextlib.suppress(ValidationError):
        validate_email(address)
        if len(address) <= MAX_EMAIL and "\0" not in address:
            return address
    raise BadValue("is not an email address")


def url(text: str) -> str:
    address = text.strip()
    if address.lower() in NOTHING:
        return ""
    if len(address) > MAX_URL or not WEB_ADDRESS.fullmatch(address):
        raise BadValue(f"is not an http or https address of up to {MAX_URL:,} characters")
    return address


def tag_names(text: str, *, spaced: bool) -> list[str]:
    """Tags as tools list them: a,b or a;b or |a|b| or <a><b> or {a,b} or ["a", "b"] or #a #b.

    If `spaced`, so is a b, unless capitals make it a name such as New York.
    """
    text = text.strip()
    if text.startswith("["):
        with contextlib.suppress(orjson.JSONDecodeError):
            return [str(name) for name in orjson.loads(text) if isinstance(name, str | int)]
    if TAG_SEPARATOR.search(text):
        names = TAG_SEPARATOR.split(text)
    else:
        names = text.split() if text[:1] == "#" or (spaced and text.islower()) else [text]
    return [name for each in names if (name := each.strip(" \t\r[]{}\"'"))]


def flag(text: str) -> bool | None:
    text = text.strip().lower()
    if text not in FLAGS and text not in NOTHING:
        raise BadValue("is neither true nor false")
    return FLAGS.get(text)


def post_format(text: str) -> str:
    try:
        return FORMATS[text.strip().lower()]
    except KeyError:
        raise BadValue("is none of plain, markdown and html") from None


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
