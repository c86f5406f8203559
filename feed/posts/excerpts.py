"""The start of a text, or of the HTML that `rendering` made. What is cut ends in "…"."""

import html
import re

from feed import characters
from feed.posts import links, markdown

CHARACTERS = 420
LINES = 8
# Markup and addresses take no room on the screen, so they have a limit of their own.
MAX_HTML = 6_000

# These read only this package's own HTML, which escapes every < and > that is not a tag's.
_PIECE = re.compile(r"(?P<link><a .*?</a>)|(?P<tag><[^>]*>)|[^<]{1,4000}", re.DOTALL)
_TAG = re.compile(r"<[^>]*>")
_INLINE_TAG = re.compile(r"</?(?:a|code|em|s|strong)\b[^>]*>")
_LINE_END = re.compile(r"<[bh]r>|</(?:p|h\d|pre)>|(?<!</p>)(?<!l>)</li>|(?<=[^>])<[uo]l")

# The cleaner parses as a browser does, and so closes what is open.
_closed = markdown.clean


def of_text(text: str, length: int, *, lines: int = LINES) -> str:
    """The text itself if it is short. Else its start, up to a space if one is near."""
    start = "\n".join(characters.start(text, length).split("\n")[:lines])
    if start == text:
        return text
    if not text[len(start)].isspace():
        space = max(start.rfind(" "), start.rfind("\n"))
        if space < len(start) // 2:
            return f"{start}…"
        start = start[:space]
    return f"{start.rstrip()} …"


def of_html(source: str) -> str:
    """What a list shows of a post, or "" if it can show all of it. A link is whole or left out."""
    room, lines, end = CHARACTERS, LINES, 0
    for piece in _PIECE.finditer(source):
        if piece["tag"]:
            lines -= bool(_LINE_END.match(source, piece.start()))
            continue
        shown = html.unescape(_TAG.sub("", piece[0].replace("<br>", "\n")))
        breaks = shown.count("\n")
        if lines <= 0 or room <= 0 or piece.start() > MAX_HTML:
            return _closed(source[:end] + " …")
        if piece["link"]:
            fits = len(shown) <= room and breaks < lines and piece.end() <= MAX_HTML
            is_lone_address = (
                not end
                and not breaks
                and len(piece[0]) < 2 * links.MAX_ADDRESS
                and " " not in shown
            )
            if end and not fits:
                return _closed(source[:end].rstrip() + " …")
            if not (fits or is_lone_address):
                return _closed(
                    source[: piece.start()] + html.escape(of_text(shown, room, lines=lines))
                )
        elif (start := of_text(shown, room, lines=lines)) != shown:
            return _closed(source[: piece.start()] + html.escape(start))
        room, lines, end = room - len(shown), lines - breaks, piece.end()
    return _closed(source[:end] + " …") if lines < 0 else ""


def of_cut_html(source: str) -> str:
    """Mend HTML that was cut outside an entity, by dropping the link, tag or word that is split."""
    if (link := source.rfind("<a ")) > source.rfind("</a>"):
        source = source[:link]
    if (tag := source.rfind("<")) > source.rfind(">"):
        source = source[:tag]
    markup, bracket, last = source.rpartition(">")
    last = html.unescape(last)
    start = of_text(last, len(last) - 1, lines=len(last)) if last else "…"
    return _closed(markup + bracket + html.escape(start, quote=False))


def words(source: str) -> str:
    """HTML as plain text on one line."""
    return " ".join(html.unescape(_TAG.sub(" ", _INLINE_TAG.sub("", source))).split())
