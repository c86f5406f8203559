"""People's text and numbers, as pages show them. All of it takes time linear in the text."""

import html
import itertools
import re
import zlib

from django.utils.safestring import SafeString

from feed.posts.cards import Card

EXCERPT_CHARACTERS = 420
EXCERPT_LINES = 8
AVATAR_COLOURS = 8
# Later addresses in one text stay plain. Each link makes the page a hundred bytes longer.
MAX_LINKS = 200

# An address ends at a space, a quote, a control or direction character, or CJK punctuation.
_LINK = re.compile(
    r"(?<![a-z0-9.@/])(?:https?://|www\.)(?=\w)"
    r"[^\s<>\"\x00-\x1f\u200b-\u200f\u2018-\u201f\u202a-\u202e\u2066-\u2069"
    r"\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]+",
    re.IGNORECASE,
)
_INITIAL = re.compile(r"(?:^|[\s_])[^\w\s]*+([^\W_])")
_BRACKETS = {")": "(", "]": "[", "}": "{"}
_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*+\n)++")


def paragraphs(text: str) -> SafeString:
    """Plain text as HTML: each paragraph in its own direction, with web addresses as links."""
    parts = _BLANK_LINES.split(_linked(text))
    return SafeString("".join([f'<p dir="auto">{part}</p>' for part in parts if part]))


def _linked(text: str) -> str:
    parts, done = [], 0
    for match in itertools.islice(_LINK.finditer(text), MAX_LINKS):
        if "…" in match[0]:  # It was cut short, and would lead somewhere else.
            continue
        address = _without_punctuation(match[0])
        shown = html.escape(address)
        scheme = "https://" if address[0] in "wW" else ""
        parts.append(html.escape(text[done : match.start()]))
        parts.append(f'<a href="{scheme}{shown}" rel="nofollow ugc noreferrer">{shown}</a>')
        done = match.start() + len(address)
    return "".join(parts) + html.escape(text[done:])


def _without_punctuation(address: str) -> str:
    """Leave the sentence its full stop, and any bracket that the address did not open."""
    spare = {close: address.count(close) - address.count(open) for close, open in _BRACKETS.items()}
    end = len(address)
    while (last := address[end - 1]) in ".,:;!?'*" or spare.get(last, 0) > 0:
        spare[last] = spare.get(last, 0) - 1
        end -= 1
    return address[:end]


def excerpt(text: str, characters: int = EXCERPT_CHARACTERS, *, lines: int = EXCERPT_LINES) -> str:
    """The text itself if it is short. Else its start, up to a space if one is near, and "…"."""
    start = "\n".join(text[:characters].split("\n")[:lines])
    if start == text:
        return text
    if not text[len(start)].isspace():
        space = max(start.rfind(" "), start.rfind("\n"))
        if space < len(start) // 2:
            return f"{start}…"
        start = start[:space]
    return f"{start.rstrip()} …"


def one_line(text: str, characters: int) -> str:
    return excerpt(" ".join(text[: 2 * characters].split()), characters)


def headline(card: Card) -> str:
    """What to call a post, which may have no title."""
    return card.title or one_line(card.body, 80)


def short_number(number: int) -> str:
    """1,204,591 as 1.2M. It rounds down, so it never claims more than there is."""
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "K")):
        if number >= size:
            whole, tenths = divmod(number * 10 // size, 10)
            return f"{whole}.{tenths}{letter}" if whole < 100 and tenths else f"{whole}{letter}"
    return str(number)


def noun(number: int, singular: str) -> str:
    return singular if number == 1 else f"{singular}s"


def avatar(username: str, display_name: str = "") -> dict[str, object]:
    """The initials and the colour that stand for an account."""
    letters = _INITIAL.findall(display_name) or _INITIAL.findall(username) or ["_"]
    # Two letters of a joined or wide script would spell something else, or not fit.
    initials = "".join(letters[:2]) if "".join(letters[:2]).isascii() else letters[0]
    colour = zlib.crc32(username.encode()) % AVATAR_COLOURS
    return {"initials": initials.upper(), "colour": colour}
