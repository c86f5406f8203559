"""What counts as a #tag, and the one spelling under which it is stored."""

import unicodedata
from urllib.parse import quote

import regex

MAX_PER_POST = 30
MAX_LENGTH = 64

_LETTER = r"[\w--\p{DI}]"
# Joiners and middle dots belong to Persian, Indic, Catalan and Japanese words.
_NAME = rf"(?!\p{{M}}){_LETTER}++(?:[\u200c\u200d\xb7\u30fb\u05f3\u05f4\u0f0b]{_LETTER}++)*+"
PATTERN = rf"[\#\uff03](?<![\w&/=\#].|&amp;.)(?P<tag>{_NAME})"
_VALID = regex.compile(rf"(?=.*\p{{L}}){_NAME}", regex.VERSION1)


def key(name: str) -> str:
    """A tag as it is stored, so that it matches in any letter case or width."""
    name = unicodedata.normalize("NFKC", name).removeprefix("#")
    # Turkish pairs its dotted and dotless i differently, so all four fold to one.
    folded = name.casefold().replace("\u0131", "i").replace("i\u0307", "i")
    return unicodedata.normalize("NFKC", folded)


def is_valid(tag: str) -> bool:
    """Whether a post can have this `key`."""
    return len(tag) <= MAX_LENGTH and bool(_VALID.fullmatch(tag))


def path(tag: str) -> str:
    return f"/tags/{quote(tag)}/"
