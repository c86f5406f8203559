"""What counts as a #tag, and the one spelling under which it is stored."""

from collections.abc import Iterable
from urllib.parse import quote

import regex

from ranking.search.queries import tag_key

MAX_PER_POST = 30
MAX_LENGTH = 64

key = tag_key  # Search, which is a layer below, takes tags too.

_LETTER = r"[\w--\p{DI}]"
# Joiners and middle dots belong to Persian, Indic, Catalan and Japanese words.
_NAME = rf"(?!\p{{M}}){_LETTER}++(?:[\u200c\u200d\xb7\u30fb\u05f3\u05f4\u0f0b]{_LETTER}++)*+"
PATTERN = rf"[\#\uff03](?<![\w&/=\#].|&amp;.)(?P<tag>{_NAME})"
_TYPED = regex.compile(rf"(?=.*\p{{L}}){_NAME}", regex.VERSION1)
# A source's own tags are set apart from the text, so they can be pale-ale, c++, .net or 2024.
_VALID = regex.compile(rf"\.?{_NAME}(?:[-.+\#]++{_NAME})*+[+\#]*+", regex.VERSION1)
# Apostrophes, and the joiners inside an emoji.
_DROPPED = regex.compile(
    r"['\u2019]|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}])[\ufe0f\u200d]+"
)
_BREAK = regex.compile(r"[^\w.+\#\u200c\u200d\xb7\u30fb\u05f3\u05f4\u0f0b]+")


def is_valid(tag: str) -> bool:
    """Whether a post can have this `key`."""
    return len(tag) <= MAX_LENGTH and bool(_VALID.fullmatch(tag))


def can_be_typed(tag: str) -> bool:
    """Whether this `key` is a tag after a # in a text, as 1 is not."""
    return len(tag) <= MAX_LENGTH and bool(_TYPED.fullmatch(tag))


def given(names: Iterable[str]) -> list[str]:
    """The keys of a source's own tags, such as pale-ale for "Pale Ale", without unusable ones."""
    keys = (_BREAK.sub("-", _DROPPED.sub("", key(name.strip()))) for name in names)
    distinct = dict.fromkeys(tag.lstrip("-").rstrip("-.") for tag in keys)
    return [tag for tag in distinct if is_valid(tag)][:MAX_PER_POST]


def path(tag: str) -> str:
    return f"/tags/{quote(tag)}/"
