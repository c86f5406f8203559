"""What a post says and links to, in a form that trivial variations do not change."""

import hashlib
import heapq
import html
import re
import unicodedata
import zlib
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

import regex
from django.conf import settings

# A text is the set of its runs of this many letters, and a sketch is the smallest of their hashes.
RUN = 5
SKETCH = 64
# The share of their runs that two texts must have in common to be the same.
SIMILAR = 0.5

# These read only the renderer's HTML, where every link that the author gave has a `rel`.
_LINK = re.compile(r'<a href="([^"]*)"(?: title="[^"]*")? rel=')
_NAME_OR_TAG = re.compile(r'<a [^>]*class="mention"[^>]*>[^<]*|<[^>]*>')
_ADDRESS = re.compile(r"(?i)(?:https?://|www\.)[!-~]+")
_UNLINKED_CONTACT = re.compile(r"(?i)[a-z0-9]{2}\.[a-z]{2,}\b|(?:\d[ ()-]{0,2}){9}")
_SAME_PAGE = re.compile(r"\A\w+://(?:www\.)?|#.*|[?&](?:utm_\w+|ref|\d*)(?:=[^&#]*)?(?=[&#]|\Z)")
_NOT_A_LETTER = regex.compile(r"[\P{L}\p{DI}]+")
_DRAWN_OUT = re.compile(r"(.)\1+")
_WIDE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
# Cyrillic and Greek letters, and digits inside words, that pass for Latin letters.
_LOOKALIKES = str.maketrans("авекмнорстухіѕјαβεικνορτυχ", "abekmhopctyxisjabeikvoptux")
_DIGIT_IN_WORD = re.compile(r"(?<=[a-z])[013457]+(?=[a-z])")
_DIGITS = str.maketrans("013457", "oieast")


class Text(NamedTuple):
    links: list[str]  # The address of each, with repeats.
    addresses: list[int]  # A hash of each page that it links to outside the site.
    sketch: list[int]
    letters: int
    advertises: bool  # It has an outside link, a host name or a telephone number.


def read(*, title: str, body_html: str) -> Text:
    links = [html.unescape(href) for href in _LINK.findall(body_html)]
    outside = {_page(link) for link in links if not link.startswith(f"{settings.SITE_URL}/")}
    shown = f"{title} {html.unescape(_NAME_OR_TAG.sub(' ', body_html))}"
    letters = _letters(_ADDRESS.sub(" ", shown))
    runs = {letters[start : start + RUN] for start in range(len(letters) - RUN + 1)}
    return Text(
        links=links,
        addresses=sorted(outside),
        sketch=heapq.nsmallest(SKETCH, {zlib.crc32(run.encode()) for run in runs}),
        letters=len(letters) + len(_WIDE.findall(letters)),
        advertises=bool(outside or _UNLINKED_CONTACT.search(shown)),
    )


def similar(one: Sequence[int], other: Sequence[int]) -> bool:
    """Whether two sketches are of nearly the same text. This is MinHash with one hash function."""
    if not (shared := set(one).intersection(other)):
        return False
    sample = sorted({*one, *other})[:SKETCH]
    return len(shared.intersection(sample)) >= SIMILAR * len(sample)


def _letters(words: str) -> str:
    """Without case, accents, look-alikes, doubled letters, digits, spaces and punctuation."""
    words = unicodedata.normalize("NFKD", words).casefold().translate(_LOOKALIKES)
    words = _DIGIT_IN_WORD.sub(lambda found: found[0].translate(_DIGITS), words)
    return _DRAWN_OUT.sub(r"\1", _NOT_A_LETTER.sub("", words))


def _page(address: str) -> int:
    page = _SAME_PAGE.sub("", unquote(address).lower()).rstrip("/")
    return int.from_bytes(hashlib.blake2b(page.encode(), digest_size=7).digest(), "big")
