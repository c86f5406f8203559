"""Web addresses in running text: where each starts and ends, and its link.

linkify-it says what is an address. It takes every symbol and letter for part of one, so the
patterns here first limit how much of the text it sees.
"""

import html
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import regex
from linkify_it import LinkifyIt
from linkify_it.rebuilder import REBuilder

REL = "nofollow ugc noreferrer"
# Later addresses in one text stay plain. Each link makes the page a hundred bytes longer.
MAX_LINKS = 200
MAX_ADDRESS = 4_000
# How much of the text before an address can bear on where it ends.
LOOK_BACK = 200

START = r"(?ai:(?<![a-z0-9@/])(?:https?://|(?<![\w-]\.)www\.))"
_START = re.compile(START)
_STOP = regex.compile(
    r"""
      [\s<>"`\\\p{Cc}\u3001\u3002\uff0c]
    | [[\p{Cf}\p{DI}]--[\u200c\u200d]]                  # Persian and Indic words need the joiners.
    | [[\p{So}\p{Sm}\p{Sk}\p{Extended_Pictographic}]--\p{ASCII}]
    | [0-9\#*]\ufe0f?\u20e3                             # An emoji that starts as a digit.
    | \[/ | \*\*                                        # The end of BBCode, or of bold text.
    | [,;|!.](?i:https?://) | [,;|](?i:www\.)           # The next address.
    """,
    regex.VERBOSE | regex.VERSION1,
)
# Korean, Japanese, Chinese and Thai put a word right after the host. Others use a hyphen.
_HOST_BEFORE_WORD = regex.compile(
    r"""
    (?:www\.)?+ [\w.-]+? (?: \.(?!xn--)[a-z]{2,}+ | [.:][0-9]++ )
    (?= [\w--\p{Latin}--\p{ASCII}] | -[\w-]*+(?![.:]\w|/) )
    """,
    regex.IGNORECASE | regex.VERBOSE | regex.VERSION1,
)
# In https://bank.example@other.example, what looks like the host is not.
_USER = re.compile(r"[\w.:%+~-]*+@")
_INNER_UNDERSCORE = re.compile(r"(?<=[^\W_])_(?=[^\W_])")
_FOOTNOTE = re.compile(r"\[\d{1,3}\]\Z")
_OPEN_EMPHASIS = re.compile(r"(?<!\S)[(\"']?([_~])")


class _Patterns(REBuilder):
    def get_path_extra(self) -> re.Pattern[str]:
        """Punctuation that is part of a word or a name, as in Wikipedia's addresses."""
        return re.compile(
            r"[\u2019\xb7\u30fb\u05be\u05f3\u05f4\u0f0b](?=(?u:\w))|\u2013(?!(?-i:[a-z]))(?=(?u:\w))|"
        )


_LINKIFY = LinkifyIt({"rebuilder": _Patterns()})


class Address(NamedTuple):
    text: str
    href: str


def at(text: str, position: int) -> Address | None:
    """The address that starts exactly here."""
    if not (start := _START.match(text, position)):
        return None
    scheme = start[0] if start[0].endswith("/") else ""
    host = position + len(scheme)
    limit = position + MAX_ADDRESS + 1
    stop = _STOP.search(text, host, limit)
    rest = text[host : stop.start() if stop else limit]
    if host + len(rest) == limit or _USER.match(rest):
        return None
    if before_word := _HOST_BEFORE_WORD.match(rest, endpos=300):
        rest = before_word[0]
    # An underscore can end an address, unless it closes one that came shortly before.
    closing = "".join(_OPEN_EMPHASIS.findall(text, max(0, position - LOOK_BACK), position))
    rest = rest.rstrip(f".,:;!?{closing}")
    # Browsers accept an underscore in a host, and the library does not.
    length = _LINKIFY.test_schema_at(f"//{_INNER_UNDERSCORE.sub('-', rest)}", "https:", 0)
    if not length:
        return None
    rest = rest[: length - len("//")]
    if "?" not in rest:
        rest = _FOOTNOTE.sub("", rest)
    rest = rest.rstrip(f".,:;!?*|\u200c\u200d{closing}")
    if not scheme and "." not in rest:
        return None
    return Address(scheme + rest, (scheme or "https://") + rest)


def split(text: str) -> Iterator[str | Address]:
    """The text in order, as its addresses and the words between them."""
    done = 0
    for start in itertools.islice(_START.finditer(text), MAX_LINKS):
        if start.start() >= done and (address := at(text, start.start())):
            yield text[done : start.start()]
            yield address
            done = start.start() + len(address.text)
    yield text[done:]


def anchor(address: Address) -> str:
    return f'<a href="{html.escape(address.href)}" rel="{REL}">{html.escape(address.text)}</a>'
