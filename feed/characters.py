"""Characters as a reader sees them, which are not always Unicode's code points."""

import regex

# These three draw nothing, though Unicode does not list them as ignorable.
_EMPTY_GLYPHS = "\u2800\ufffc\U0001d159"
_VISIBLE = regex.compile(rf"[^\s\p{{Cc}}\p{{Cf}}\p{{M}}\p{{DI}}{_EMPTY_GLYPHS}]")
_CHARACTER = regex.compile(r"\X")
_FLAG_HALVES = "".join(map(chr, range(0x1F1E6, 0x1F200)))
# No character of any script or emoji has this many code points.
_LONGEST = 64


def is_blank(text: str) -> bool:
    """Whether it shows nothing: it has only spaces, fillers, controls and marks with no letter."""
    return not _VISIBLE.search(text)


def visible(text: str) -> str:
    """The text without what `is_blank` overlooks between its spaces. It is for comparing only."""
    return " ".join("".join(_VISIBLE.findall(word)) for word in text.split())


def start(text: str, length: int) -> str:
    """At most `length` code points, without part of a flag, an emoji or an accented letter."""
    if len(text) <= length:
        return text
    before = text[: max(0, length - _LONGEST)]
    begin = len(before) - (len(before) - len(before.rstrip(_FLAG_HALVES))) % 2
    *whole, cut = _CHARACTER.findall(text[begin : length + 1])
    return text[: length + 1 - len(cut)] if whole or not begin else text[:length]
