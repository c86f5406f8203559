"""Markdown as safe HTML, at a cost in time and size that no text can multiply."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

import nh3
from django.conf import settings
from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from feed.posts import links

# Deeper quotes and lists keep their marks as text. A list takes two levels.
MAX_LEVEL = 12
# The parser's work on one text: a step for each mark or run of words, and more for each block.
MAX_STEPS = 25_000
BLOCK_STEPS = 4

# A page has its own h1, and a card's title is an h2.
_HEADINGS = {"h1": "h3", "h2": "h4", "h3": "h5", "h4": "h6", "h5": "h6"}
_BLOCKS = {"p", "blockquote", "ul", "ol", "li", "pre", "h3", "h4", "h5", "h6"}
_SAFE_HREF = re.compile(r"(?ai)https?://[^/]|mailto:.|/(?!/)")
_UNSAFE_IN_HREF = re.compile(r"[\s\\\x00-\x1f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_UNDERSCORED_NAME = re.compile(r"[@#]_\w*")

clean = nh3.Cleaner(
    tags=_BLOCKS | {"a", "br", "code", "em", "hr", "s", "strong"},
    attributes={"*": {"dir"}, "a": {"href", "rel", "title", "class"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel=None,
).clean


class TooComplex(Exception):
    """The text needs more than MAX_STEPS."""


@dataclass
class _Budget:
    # One definition can give a long address to any number of links.
    href_characters: int
    addresses: int = links.MAX_LINKS
    steps: int = MAX_STEPS

    def step(self, count: int) -> None:
        self.steps -= count
        if self.steps < 0:
            raise TooComplex


class Document:
    """It may raise `TooComplex`."""

    def __init__(self, text: str) -> None:
        self._budget = _Budget(href_characters=2 * len(text) + links.MAX_ADDRESS)
        self._tokens = _PARSER.parse(text, {"budget": self._budget})
        self._prose: list[Token] = []
        first_child = False
        for token in self._tokens:
            token.tag = _HEADINGS.get(token.tag, token.tag)
            # dir="auto" overlooks children that have a `dir`, so the first shares its parent's.
            if token.nesting == 1 and not first_child:
                token.attrs["dir"] = "auto"
            first_child = token.nesting == 1
            if token.children:
                token.children = list(self._inline(token.children))
        self.prose = [token.content for token in self._prose]

    def html(self, write: Callable[[str], str] = html.escape) -> str:
        """`write` makes HTML of each piece of `prose`, which is the text outside links and code."""
        for token, words in zip(self._prose, self.prose, strict=True):
            token.type, token.content = "html_inline", write(words)
        return clean("".join(_write(self._tokens)))

    def _inline(self, tokens: list[Token]) -> Iterator[Token]:
        """Drop links that are nested or over the budget and deep emphasis, and collect prose."""
        kept: list[bool] = []
        previous = Token("", "", 0)
        for token in tokens:
            if token.type == "link_open":
                kept.append(not kept and self._affords(token))
                token.attrs["rel"] = links.REL
                token.hidden = not kept[-1]
            elif token.type == "link_close":
                if previous.type == "link_open":
                    address = "" if previous.hidden else str(previous.attrs["href"])
                    yield Token("text", "", 0, content=address)
                token.hidden = not kept.pop()
            elif token.nesting:
                token.hidden = token.level > MAX_LEVEL
            elif token.type == "text" and not kept:
                self._prose.append(token)
                if previous.markup == "&amp;":  # So that "&amp;#x27;" is seen to be no tag.
                    previous.content, token.content = "", f"&{token.content}"
            yield token
            previous = token

    def _affords(self, link: Token) -> bool:
        cost = sum(len(str(value)) for value in link.attrs.values())
        if affordable := cost <= self._budget.href_characters:
            self._budget.href_characters -= cost
        return affordable


def _write(tokens: list[Token]) -> Iterator[str]:
    """The library's renderer adds newlines, which would show where spaces are kept as typed."""
    for token in tokens:
        match token.type:
            case "inline":
                yield from _write(token.children or [])
            case "html_inline":
                yield token.content
            case "text" | "text_special":
                yield html.escape(token.content)
            case "code_inline":
                yield f"<code>{html.escape(token.content)}</code>"
            case "fence" | "code_block":
                code = html.escape(token.content.removesuffix("\n"))
                yield f'<pre dir="auto"><code>{code}</code></pre>'
            case _ if token.hidden:
                pass
            case _ if token.nesting == -1:
                yield f"</{token.tag}>"
            case _:
                attributes = [
                    f' {name}="{html.escape(str(value))}"' for name, value in token.attrs.items()
                ]
                yield f"<{token.tag}{''.join(attributes)}>"


def _limit_blocks(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    state.env["budget"].step(BLOCK_STEPS)
    # At its own limit, the parser would drop the rest of the block.
    return state.level >= MAX_LEVEL and rules_block.paragraph(state, line, end, silent)


def _end_quote(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A line without ">" ends a quote. If it might not, each quote would scan all later ones."""
    return silent


def _image(state: StateInline, silent: bool) -> bool:
    """An image is a link to it, so that reading a post asks nothing of another host."""
    if not state.src.startswith("![", state.pos, state.posMax):
        return False
    start, state.pos = state.pos, state.pos + 1
    if not (found := rules_inline.link(state, silent)):
        state.pos = start
    return found


def _count_step(state: StateInline, silent: bool) -> bool:
    state.env["budget"].step(1)
    return False


def _address(state: StateInline, silent: bool) -> bool:
    """Link a bare address as in a plain post, before its underscores can become emphasis."""
    budget = state.env["budget"]
    if silent or state.linkLevel or state.src[state.pos] not in "hHwW" or not budget.addresses:
        return False
    budget.addresses -= 1
    # Editors and converters escape the underscores of an address too.
    typed = state.src[state.pos : state.pos + 2 * links.MAX_ADDRESS]
    before = state.src[max(0, state.pos - links.LOOK_BACK) : state.pos]
    if not (address := links.at(before + typed.replace("\\_", "_"), len(before))):
        return False
    underscores = re.findall(r"\\?_", typed)[: address.text.count("_")]
    state.push("link_open", "a", 1).attrs = {"href": address.href}
    state.push("text", "", 0).content = address.text
    state.push("link_close", "a", -1)
    state.pos += len(address.text) + underscores.count("\\_")
    return True


def _underscored_name(state: StateInline, silent: bool) -> bool:
    """`@_ada_` is a name, and has no emphasis."""
    if silent or not (name := _UNDERSCORED_NAME.match(state.src, state.pos, state.posMax)):
        return False
    state.append_pending(name[0])
    state.pos = name.end()
    return True


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False, "maxNesting": MAX_LEVEL + 3})
        # Without `text_join`, an escaped # or @ stays apart from the word after it.
        self.enable("strikethrough").disable(["html_block", "html_inline", "text_join"])
        self.block.ruler.before("code", "limit_blocks", _limit_blocks)
        self.block.ruler.before("code", "end_quote", _end_quote, {"alt": ["blockquote"]})
        self.inline.ruler.at("image", _image)
        self.inline.ruler.before("text", "count_step", _count_step)
        self.inline.ruler.push("address", _address)
        self.inline.ruler.push("underscored_name", _underscored_name)
        self.inline.terminator_re = re.compile(rf"[\n&*<\[\\\]_`~]|!\[|[@#]_|{links.START}")

    def normalizeLink(self, url: str) -> str:
        url = _UNSAFE_IN_HREF.sub(lambda found: quote(found[0]), url)
        if url.startswith("/") and not url.startswith("//"):
            return settings.SITE_URL + url
        return f"https://{url}" if url.lower().startswith("www.") else url

    def normalizeLinkText(self, link: str) -> str:
        return link

    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_HREF.match(url))


_PARSER = _Parser()
