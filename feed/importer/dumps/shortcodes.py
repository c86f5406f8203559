"""The HTML that WordPress makes of stored text, as far as that needs no plugin's data."""

import html
import re

from feed.importer import markup

# The SyntaxHighlighter plugin, which WordPress.com has built in, also names them for languages.
CODE = (
    "code|sourcecode|source|bash|shell|c|cpp|csharp|css|diff|html|java|javascript|js|perl|php"
    "|plain|powershell|python|ruby|sql|text|vb|xml"
)
_FLAGS = re.IGNORECASE | re.DOTALL | re.VERBOSE
_VERBATIM = r"<(?P<raw>pre|code|script|style)\b.*?(?:</(?P=raw)>|\Z)"
_SHORTCODE = re.compile(
    rf"""
      {_VERBATIM}
    | (?P<escaped>\[)?
      \[(?P<name>{CODE}|(?:wp_)?caption|embed|audio|video|gallery)(?P<attributes>\s[^\[\]]*+)?\]
      (?:(?P<inner>(?:(?!\[/?(?P=name)[\s\]]).)*+)\[/(?P=name)\])?
      (?(escaped)\])
    """,
    _FLAGS,
)
_BREAK = re.compile(
    rf"""
      (?:(?<!\s)\s*+)?
      (?P<block>
        <(?P<raw>pre|script|style)\b.*?(?:</(?P=raw)>|\Z) | </?(?:{markup.BLOCKS}|br)\b[^<>]*>
      )
      \s*+
    | <code\b[^<>]*>(?P<code>(?:(?!</?code\b).)*+)</code>
    | (?P<tag><[a-z/!][^<>]*>)
    | \n[ \t]*(?:(?:&nbsp;|\xa0)(?=\n))?
    """,
    _FLAGS,
)
# The visual editor escapes these five in code. Any other &, as in f(&current), is as typed.
_UNESCAPED = re.compile(r"[<>]|&(?!(?:lt|gt|amp|quot|#0?39);)")
_IMAGE = re.compile(r"<img[^<>]*>(?:\s*</a>)?", _FLAGS)
_OLD_CAPTION = re.compile(r"""\scaption=(["'])(.*?)\1""", _FLAGS)
_MEDIA = re.compile(r"""\s(?:(?!poster)\w+=["']?)?((?:https?:)?/[^\s"']+)""", _FLAGS)


def post(content: str, link: str) -> str:
    content = _SHORTCODE.sub(lambda found: _expand(found, link), content)
    return content if "<!-- wp:" in content else with_line_breaks(content)


def with_line_breaks(content: str) -> str:
    """Outside the block editor, a new line in the stored text is a new line on the page."""

    def shown(found: re.Match[str]) -> str:
        if (code := found["code"]) is not None:
            return f"<pre>{code}</pre>" if "\n" in code.strip() else found[0].replace("\n", " ")
        return found["block"] or found["tag"] or "<br>"

    return _BREAK.sub(shown, content)


def _expand(found: re.Match[str], link: str) -> str:
    """What is in code, or is not a whole shortcode, stays as typed."""
    if found["escaped"]:
        return found[0][1:-1]
    attributes, inner = found["attributes"] or "", found["inner"]
    match name := (found["name"] or "").lower():
        case "gallery":
            return f'<p><a href="{html.escape(link)}">Gallery</a></p>{inner or ""}'
        case "audio" | "video":
            address = _MEDIA.search(attributes)
            return f'<{name} src="{address[1]}"></{name}>' if address else found[0]
        case _ if inner is None:
            return found[0]
        case "embed":
            return f"<p>{inner}</p>"
        case "caption" | "wp_caption":
            # Before WordPress 3.4, the caption was an attribute.
            old, image = _OLD_CAPTION.search(attributes), _IMAGE.search(inner)
            end = image.end() if image else 0
            caption = inner[end:] + (old[2] if old else "")
            return f"<figure>{inner[:end]}<figcaption>{caption}</figcaption></figure>"
    return f"<pre>{_UNESCAPED.sub(lambda sign: html.escape(sign[0]), inner)}</pre>"
