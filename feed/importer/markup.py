"""HTML as Markdown that shows the same words, links, lists, quotes and code. Nothing is fetched."""

import html
import re
from typing import Any
from urllib.parse import quote, urljoin

import nh3
from bs4 import BeautifulSoup, Tag
from markdownify import ATX, STRIP_ONE, MarkdownConverter

from feed.posts import excerpts, links, markdown

MARKED = "a|b|strong|i|em|s|del|strike|code|kbd|samp|tt|sub|sup|q"
INLINE = f"{MARKED}|span|u|small|cite"
BLOCKS = (
    "p|div|section|article|aside|header|footer|address|center|details|summary|blockquote|pre|hr"
    "|h1|h2|h3|h4|h5|h6|ul|ol|li|dl|dt|dd|table|thead|tbody|tfoot|caption|tr|td|th"
    "|figure|figcaption"
)
MEDIA = {"img": "Image", "video": "Video", "audio": "Audio"}
MEDIA |= dict.fromkeys(["iframe", "embed"], "Embedded page")

# It parses as a browser does, so tags that were left open end where readers saw them end.
_clean = nh3.Cleaner(
    tags={*f"{MARKED}|{BLOCKS}|br|source".split("|"), *MEDIA},
    attributes={"*": {"src"}, "a": {"href", "title"}, "img": {"alt"}, "ol": {"start"}},
    link_rel=None,
).clean

_SIGN = re.compile(
    rf"</(?:{INLINE}|{BLOCKS})>|<(?:p|br ?/?|img [^<>]*)>|&(?:#x?\w+|[a-z]+\d*);", re.I
)
_PAIR = re.compile(rf"<({INLINE})\b[^<>]*>(.*?)</\1>", re.IGNORECASE)
_TOUCHING = re.compile(r"</(b|strong|i|em|s|del|code|kbd)><\1>")
_MARKED_BLOCKS = re.compile(r"\A(?:h[1-6r]|blockquote|pre|[uo]l|li)\Z")
_EDGES = re.compile(r"(\s*)(.*\S)?(\s*)", re.DOTALL)
_MEANINGFUL = re.compile(
    r"""
      [\\`*~<\[\]] | &(?=\#?\w+;) | !\Z
    | (?<![^\W_])_ | _(?![^\W_])
    | (?<![A-Za-z0-9])[\#@]
    """,
    re.VERBOSE,
)
_BLOCK_START = re.compile(r"\A(\s*(?:\d+(?=[.)](?!\S))|(?=[-+=>])))")
_LINKABLE = re.compile(r"(?i)https?://[^/]|mailto:.|/(?!/)")
_IMAGE = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|avif|svg)(?:\?|\Z)")
_NO_DESCRIPTION = {"", "enter image description here", "alt text"}
_RAISED = str.maketrans("0123456789+-\u2212", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_LOWERED = str.maketrans("0123456789+-\u2212", "₀₁₂₃₄₅₆₇₈₉₊₋₋")
_NUMBER = re.compile(r"[-+\u2212]?\d+")


def looks_like_html(text: str) -> str:
    """The first tag or entity that says so, or nothing."""
    found = _SIGN.search(text) if "<" in text or "&" in text else None
    return found[0] if found else ""


def to_markdown(source: str, *, base: str = "") -> str:
    """`base` is the address that relative links start from."""
    soup = BeautifulSoup(f"<div>{_TOUCHING.sub('', _clean(source))}</div>", "html.parser")
    for el in soup.find_all(["code", "img"]):
        _set_apart(el)
    try:
        text = _Converter(base, emphasis=True).convert_soup(soup)
        if _shows_stray_marks(text, soup.get_text()):
            text = _Converter(base, emphasis=False).convert_soup(soup)
    except RecursionError:
        text = _escape(" ".join(soup.get_text(" ").split()))
    return text.strip()


def to_text(source: str) -> str:
    """The words of HTML, with a blank line between its paragraphs."""
    blocks = re.split(rf"</?(?:{BLOCKS}|br)\b[^>]*>", _clean(source))
    return "\n\n".join(filter(None, map(excerpts.words, blocks)))


def to_title(source: str) -> str:
    """Only a pair of tags is markup here, since a title may well ask about <b> or List<T>."""
    pairs = 1
    while pairs:
        source, pairs = _PAIR.subn(r"\2", source)
    return html.unescape(source)


def _set_apart(el: Tag) -> None:
    """Code of several lines is a block, and an image's link must not run into the next word."""
    if el.name == "code":
        el.name = "pre" if el.br else "code"
        return
    outer = el.parent if el.parent and el.parent.name == "a" and not el.next_sibling else el
    if _text(outer.next_sibling)[:1].isalnum() and not el.find_parent(["pre", "code"]):
        outer.insert_after(" ")


def _shows_stray_marks(text: str, words: str) -> bool:
    """Markdown cannot say all that HTML can, such as emphasis that overlaps inside a word."""
    if "*" not in text and "~" not in text:
        return False
    try:
        shown = excerpts.words(markdown.Document(text).html())
    except markdown.TooComplex:
        return True
    return any(shown.count(mark) > words.count(mark) for mark in "*~")


def _escape(text: str) -> str:
    text = _BLOCK_START.sub(r"\1\\", _MEANINGFUL.sub(r"\\\g<0>", text))
    return text.replace("\uff03", "&#xff03;")  # It starts a tag too, and takes no backslash.


def _link(label: str, address: str, title: str = "") -> str:
    address = re.sub(r"[\s<>\\]", lambda found: quote(found[0]), address)
    if label == _escape(address) and address.startswith("http") and not title:
        return f"<{address}>"
    address = re.sub(r"[()]|&(?=#?\w+;)", r"\\\g<0>", address)
    title = re.sub(r'["\\&]', r"\\\g<0>", " ".join(title.split()))
    return f'[{label}]({address} "{title}")' if title else f"[{label}]({address})"


def _edges(text: str) -> tuple[str, ...]:
    """The white space before the words, the words, and the white space after them."""
    return _EDGES.fullmatch(text).groups("")  # type: ignore[union-attr]


def _has_blocks(el: Tag, text: str = "") -> bool:
    """Whether it holds what a line of Markdown cannot."""
    return "\n\n" in text or bool(el.find(_MARKED_BLOCKS))


def _text(node: object) -> str:
    return node if isinstance(node, str) else ""


def _emphasis(mark: str, *tags: str) -> Any:
    ignored_in = {"_noformat", *tags}

    def convert(self: "_Converter", el: Tag, text: str, parent_tags: set[str]) -> str:
        before, words, after = _edges(text)
        if not (self.emphasis and words) or _has_blocks(el, words) or parent_tags & ignored_in:
            return text
        # A mark between a letter and punctuation, as in **Note:**text, would be shown.
        left, right = before or _text(el.previous_sibling)[-1:], after or _text(el.next_sibling)[:1]
        if left.isalnum() > words[0].isalnum() or right.isalnum() > words[-1].isalnum():
            return text
        return f"{before}{mark}{words}{mark}{after}"

    return convert


class _Converter(MarkdownConverter):
    """Where the library writes what this site's Markdown lacks, or reads in another way."""

    def __init__(self, base: str, *, emphasis: bool) -> None:
        super().__init__(
            heading_style=ATX, bullets="-", strip_pre=STRIP_ONE, wrap=True, wrap_width=None
        )
        self.base, self.emphasis = base, emphasis

    convert_b = convert_strong = _emphasis("**", "b", "strong", "th")
    convert_i = convert_em = _emphasis("*", "i", "em")
    convert_s = convert_del = convert_strike = _emphasis("~~", "s", "del", "strike")

    def escape(self, text: str, parent_tags: set[str]) -> str:
        if "a" in parent_tags:
            return _escape(text)
        return "".join(
            _escape(part) if isinstance(part, str) else _link(_escape(part.text), part.href)
            for part in links.split(text)
        )

    def address(self, el: Tag, attribute: str) -> str:
        given = str(el.get(attribute, "")).strip()
        if not given or given.startswith("#"):
            return ""
        try:
            return urljoin(self.base or ("https:" if given.startswith("//") else ""), given)
        except ValueError:
            return given

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        before, label, after = _edges(text)
        address = self.address(el, "href")
        if "_noformat" in parent_tags or not label:
            return text
        if _has_blocks(el, label) and _LINKABLE.match(address):
            text = f"{text}\n\n{_link(_escape(address), address)}\n\n"
        elif _LINKABLE.match(address):
            text = before + _link(label, address, str(el.get("title", ""))) + after
        elif address and label != _escape(address):
            text = f"{before}{label} ({_escape(address)}){after}"
        # A link cannot hold another. A thumbnail needs none, as this one leads to its full size.
        for image in [] if _IMAGE.search(address) else el.find_all("img"):
            if _LINKABLE.match(source := self.address(image, "src")):
                text += f" ({_link('image', source)})"
        return text

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        address = self.address(el, "src") or self.address(el.find("source") or el, "src")
        description = " ".join(str(el.get("alt", "")).split())
        if "_noformat" in parent_tags:
            return description
        label = MEDIA[el.name]
        if description.lower() not in _NO_DESCRIPTION:
            label += f": {_escape(description)}"
        return (
            _link(label, address) if "a" not in parent_tags and _LINKABLE.match(address) else label
        )

    convert_video = convert_audio = convert_iframe = convert_embed = convert_img

    def convert_br(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "pre" in parent_tags:
            return "\n"
        if parent_tags & {"_inline", "_noformat"}:
            return " "
        if getattr(el.previous_sibling, "name", "") == "br":
            return ""
        return "\n\n" if getattr(el.next_sibling, "name", "") == "br" else "  \n"

    def convert_code(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_noformat" not in parent_tags and _has_blocks(el, text):
            return self.convert_pre(el, el.get_text(), parent_tags)
        return super().convert_code(el, text, parent_tags)  # type: ignore[misc]

    convert_tt = convert_code

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_noformat" in parent_tags or not text.strip():
            return text
        if el.find(_MARKED_BLOCKS):
            text = el.get_text()
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        code = text.strip("\n").rstrip()
        return f"\n\n{fence}\n{code}\n{fence}\n\n"

    def convert_ul(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        tight = "li" in parent_tags and not el.get("start")
        return ("\n" if tight else "\n\n") + text.strip("\n") + "\n\n"

    convert_ol = convert_ul

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Left as it is, 10<sup>3</sup> would read as 103."""
        words = el.get_text()
        if not _NUMBER.fullmatch(words):
            return f"^{text}" if el.name == "sup" and len(words) == 1 and words.isalpha() else text
        small = words.translate(_RAISED if el.name == "sup" else _LOWERED)
        return text.replace(_escape(words), small, 1)

    convert_sub = convert_sup

    # A post has no tables, so each row becomes a line.
    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text if _has_blocks(el) else text.strip().removesuffix("|").rstrip() + "  \n"

    def convert_th(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return self.convert_td(el, self.convert_b(el, text, parent_tags), parent_tags)

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text.strip()}\n\n" if _has_blocks(el.parent or el) else f" {text.strip()} |"

    def convert_hN(self, n: int, el: Tag, text: str, parent_tags: set[str]) -> str:
        if _has_blocks(el):
            return f"\n\n{text}\n\n"
        return super().convert_hN(n, el, text, parent_tags)  # type: ignore[misc]

    def convert_blockquote(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return super().convert_blockquote(el, text, parent_tags - {"_inline"})  # type: ignore[misc]

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        item = super().convert_li(el, text, parent_tags)  # type: ignore[misc]
        return item if parent_tags & {"ul", "ol"} else f"\n\n{item}\n"

    convert_figure = convert_dt = convert_dd = MarkdownConverter.convert_div  # type: ignore[attr-defined]
    convert_aside = convert_header = convert_footer = convert_address = convert_figure
    convert_center = convert_details = convert_summary = convert_figure
