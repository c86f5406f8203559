"""How the time and the size of a rendering grow with texts that are made to be costly.

    .venv/bin/python -m tests.bench.rendering [WORD]

It needs no database, and exits 1 if a text's cost grows faster than its length.
"""

import os
import sys
import time

import django

SIZES = (1_875, 7_500, 30_000)
# Four times the text may cost this many times as much. A quadratic cost would be 16.
MAX_GROWTH = 7
# Below these, growth is noise or a fixed allowance.
FLOOR_MS, FLOOR_BYTES = 2, 5_000

ADDRESS = "https://example.org/"
PROSE = "We *walked* to the [lake](https://example.org/lake), and it was cold. #hiking\n\n"


def repeated(piece, start="", end=""):
    return lambda size: start + piece * ((size - len(start + end)) // len(piece)) + end


def nested(opening, middle, closing):
    def build(size):
        depth = (size - len(middle)) // len(opening + closing)
        return opening * depth + middle + closing * depth

    return build


def growing(piece):
    def build(size):
        return "".join(piece(number) for number in range(1, int((4 * size) ** 0.5)))[:size]

    return build


def references(size):
    return repeated("[a] ", f"[a]: {ADDRESS}{'a' * (size // 2)}\n\n")(size)


TEXTS = {
    "prose": repeated(PROSE),
    "paragraphs": repeated("a\n\n"),
    "lines": repeated("a\n"),
    "blank lines": repeated(" \n", "a", "a"),
    "spaces": repeated(" ", "a", "a\nb"),
    "nested quotes": repeated(">", end="a"),
    "nested quotes, many": repeated(">" * 11 + "a\n\n"),
    "nested quotes, lazy lines": repeated("a\n", ">" * 11),
    "quotes that end early": repeated("> # a\nb\n"),
    "quotes, then a long one": repeated(">\n", "> # a\nb\n" * 100),
    "quotes in lists": repeated("- > # a\n  b\n"),
    "lists that end early": repeated("- # a\nb\n"),
    "quoted fences": repeated("> ```\na\n"),
    "nested lists": repeated("- ", end="a"),
    "nested lists, indented": growing(lambda depth: "  " * depth + "- a\n"),
    "nested lists, blank lines": repeated("\n", "- " * 6 + "a", "a"),
    "nested lists, lazy lines": repeated("a\n", "- " * 6),
    "list items": repeated("- a\n"),
    "headings": repeated("# a\n"),
    "rules": repeated("* ", end="a"),
    "tables": repeated("|a|b|\n", "|a|b|\n|-|-|\n"),
    "open brackets": repeated("["),
    "open brackets, then marks": repeated("a*", "[" * 14),
    "nested brackets": nested("[", "a", "]"),
    "nested brackets, many": repeated("[" * 14 + "a" + "]" * 14),
    "nested images": nested("![", "a", "](/a)"),
    "nested images, long": repeated("a*", "![" * 12, "](/a)" * 12),
    "open links": repeated("[a]("),
    "open links, angled": repeated("[a](<b"),
    "open links, long": repeated("[a](" + "b" * 100),
    "open links in images": repeated("[a](" + "b" * 100, "![" * 12, " ](/a)" * 12),
    "open titles": repeated('[a](/b "'),
    "open titles, bracketed": repeated("[a](/b ("),
    "links": repeated("[a](/b)"),
    "references": references,
    "definitions": repeated("[a]: /b\n"),
    "open definitions": repeated("[a]: /b 'c\n"),
    "open definition": repeated("a\n", "["),
    "open definition title": repeated("a\n", "[a]: /b '"),
    "emphasis, one run": nested("*", "a", "*"),
    "emphasis, nested": nested("*a **a ", "b", " a** a*"),
    "emphasis, open": repeated("*a "),
    "emphasis, mismatched": repeated("*a_ "),
    "tildes": nested("~", "a", "~"),
    "backticks": growing(lambda length: "`" * length + "a"),
    "code spans": repeated("`a` "),
    "angles": repeated("<"),
    "entities": repeated("&#39;"),
    "quotation marks": repeated('"'),
    "escapes": repeated("\\#"),
    "addresses": repeated("www.a "),
    "addresses, unbroken": repeated(ADDRESS),
    "addresses in addresses": repeated(ADDRESS + "?a="),
    "addresses, invalid": repeated("http://-"),
    "addresses, long": repeated(ADDRESS + "a" * 900 + " "),
    "addresses, overlapping": repeated("www." + "a-" * 70 + "_"),
    "address of brackets": repeated("(", ADDRESS),
    "addresses of brackets": repeated(ADDRESS + "(((("),
    "address of dots": repeated("a.", "http://"),
    "addresses of labels": repeated("http://" + ("a" * 60 + ".") * 12 + "_ "),
    "tags": repeated("#a "),
    "tags, distinct": lambda size: " ".join(f"#a{n}" for n in range(size))[:size],
    "tags, numbers": repeated("#1 "),
    "tag of ligatures": repeated("#" + "\ufdfa" * 100 + " "),
    "names": repeated("@a "),
    "name of dots": repeated("a.", "@", "@"),
    "flags": repeated("🇯🇵"),
    "accents": repeated("\u0301\u0316", "#a"),
}


def measure(body, format):
    """The least processor time of three runs, in milliseconds, and the bytes to store."""
    from feed.posts import rendering

    times = []
    for _ in range(3):
        started = time.process_time()
        rendered = rendering.render(title="", body=body, format=format, author_id=None)
        times.append(1000 * (time.process_time() - started))
    return min(times), len(rendered.html.encode())


def main(word=""):
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    django.setup()
    print(f"{'Milliseconds and kB at':38}", *(f"{size:>14,}" for size in SIZES))
    failed = False
    for name in (name for name in TEXTS if word in name):
        for format in ("plain", "markdown"):
            costs = [measure(TEXTS[name](size), format) for size in SIZES]
            (ms, size), (last_ms, last_size) = costs[-2:]
            growth = max(last_ms / max(ms, FLOOR_MS), last_size / max(size, FLOOR_BYTES))
            failed |= growth > MAX_GROWTH
            cells = (f"{ms:8.1f} {size / 1000:5.0f}" for ms, size in costs)
            print(f"{name:29}{format:9}", *cells, "superlinear" * (growth > MAX_GROWTH), flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
