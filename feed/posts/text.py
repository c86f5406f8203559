"""People's text and numbers, as pages show them. All of it takes time linear in the text."""

import re
import zlib

from django.utils.safestring import SafeString

from feed import characters
from feed.posts import excerpts, plain
from feed.posts.cards import Card

AVATAR_COLOURS = 8

_INITIAL = re.compile(r"(?:^|[\s_])[^\w\s]*+([^\W_])")


def paragraphs(text: str) -> SafeString:
    """Plain text as HTML: each paragraph in its own direction, with web addresses as links."""
    return SafeString(plain.Document(text).html())


def one_line(text: str, length: int) -> str:
    return excerpts.of_text(" ".join(text.split()), length)


def headline(card: Card) -> str:
    """What to call a post, which may have no title. It is plain text, and never blank."""
    if not characters.is_blank(card.title):
        return card.title
    return summary(card, 80) or f"A post by @{card.author.username}"


def summary(card: Card, length: int = 200) -> str:
    """The start of a post's body as plain text on one line, or else what its images show."""
    start = excerpts.of_html(card.html) or card.html
    for words in (excerpts.words(start), *(image.alt for image in card.images)):
        if not characters.is_blank(words):
            return one_line(words, length)
    if count := len(card.images):
        return f"{'An image' if count == 1 else f'{count} images'} by @{card.author.username}"
    return ""


def short_number(number: int) -> str:
    """1,204,591 as 1.2M. It rounds down, so it never claims more than there is."""
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "K")):
        if number >= size:
            whole, tenths = divmod(number * 10 // size, 10)
            return f"{whole}.{tenths}{letter}" if whole < 100 and tenths else f"{whole}{letter}"
    return str(number)


def noun(number: int, singular: str) -> str:
    return singular if number == 1 else re.sub(r"(?<![aeiou])y$", "ie", singular) + "s"


def avatar(username: str, display_name: str = "") -> dict[str, object]:
    """The initials and the colour that stand for an account."""
    letters = _INITIAL.findall(display_name) or _INITIAL.findall(username) or ["_"]
    # Two letters of a joined or wide script would spell something else, or not fit.
    initials = "".join(letters[:2]) if "".join(letters[:2]).isascii() else letters[0]
    colour = zlib.crc32(username.encode()) % AVATAR_COLOURS
    return {"initials": initials.upper(), "colour": colour}
