"""Plain text as HTML: each paragraph in its own direction, with its line breaks and links."""

import html
import re
from collections.abc import Callable

from feed.posts import links

_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*+\n)++")


class Document:
    def __init__(self, text: str) -> None:
        self._parts = list(links.split(text))
        self.prose = [part for part in self._parts if isinstance(part, str)]

    def html(self, write: Callable[[str], str] = html.escape) -> str:
        """`write` makes HTML of each piece of `prose`, which is the text outside links."""
        linked = [
            write(part) if isinstance(part, str) else links.anchor(part) for part in self._parts
        ]
        paragraphs = _BLANK_LINES.split("".join(linked))
        return "".join([f'<p dir="auto">{each}</p>' for each in paragraphs if each]).replace(
            "\n", "<br>"
        )
