"""What a query says: its text, "phrases", -exclusions, @authors and #tags."""

import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

import regex
from django.core.exceptions import ValidationError

from ranking.search import people

MAX_OPERATORS = 10

_QUOTE = '"“”„«»「」'
# A quotation mark straight after a letter or digit starts no phrase, as in a 22" by 14" bag.
QUOTED = regex.compile(rf"(?<![A-Za-z0-9])[{_QUOTE}]([^{_QUOTE}]*)[{_QUOTE}]")
_PART = regex.compile(
    rf"""
    (?<!\S) (?P<operator>
        (?P<minus>-)?
        (?: @(?P<name>[A-Za-z0-9_][A-Za-z0-9_.-]*) | [\#\uff03](?P<tag>(?=\w*\p{{L}})\w(?:\S*\w)?) )
        [.,;:!?]* (?!\S)
        # A minus before a digit is a sign, and before another minus a command's option.
      | - (?P<excluded> {QUOTED.pattern} | [\p{{L}}\p{{So}}]\S* )
    )
    | {QUOTED.pattern}
    # Not a part of a code, an address or a contraction.
    | (?<![\w@]|\w[.'\u2019]|://) (?P<word>[\p{{L}}\p{{M}}]++) (?![\w@+\#]|\.\w|['\u2019](?!s\b)\w)
    """,
    regex.VERBOSE,
)


class Query(NamedTuple):
    text: str  # Without its operators.
    words: tuple[str, ...] = ()  # Those of the text that stand outside quotes, and may have a slip.
    authors: tuple[int, ...] = ()  # A match is by any one of them.
    tags: tuple[str, ...] = ()  # A match has them all.
    excluded: tuple[str, ...] = ()
    excluded_authors: tuple[int, ...] = ()
    excluded_tags: tuple[str, ...] = ()

    @property
    def is_one_word(self) -> bool:
        return self.words == (self.text,)


def parse(query: str, source: str | None = None) -> Query:
    """An @name that is nobody's is looked for as a phrase, as every @name is in a source."""
    parts = list(_PART.finditer(query))
    if sum(bool(part["operator"]) for part in parts) > MAX_OPERATORS:
        problem = f"Use at most {MAX_OPERATORS} of -word, @author and #tag in all."
        raise ValidationError({"q": problem})

    def named(group: str, *, minus: bool) -> list[str]:
        return [part[group] for part in parts if part[group] and bool(part["minus"]) == minus]

    wanted, unwanted = named("name", minus=False), named("name", minus=True)
    accounts = people.by_username(wanted + unwanted) if source is None else {}

    def text(part: regex.Match[str]) -> str:
        if part["name"] and not part["minus"] and part["name"] not in accounts:
            return f'"{part["name"]}"'
        return "" if part["operator"] else part[0]

    return Query(
        _PART.sub(text, query).strip(),
        tuple(named("word", minus=False)),
        tuple(dict.fromkeys(accounts[name] for name in wanted if name in accounts)),
        tuple(map(tag_key, named("tag", minus=False))),
        tuple(named("excluded", minus=False)),
        tuple(accounts[name] for name in unwanted if name in accounts),
        tuple(map(tag_key, named("tag", minus=True))),
    )


def replace_words(query: str, replacements: Mapping[str, str]) -> str:
    """The query with some of its `Query.words` replaced, and all else as it was."""
    return _PART.sub(lambda part: replacements.get(part["word"], part[0]), query)


def tag_key(name: str) -> str:
    """A tag as it is stored, so that it matches in any letter case or width."""
    name = unicodedata.normalize("NFKC", name).removeprefix("#")
    # Turkish pairs its dotted and dotless i differently, so all four fold to one.
    folded = name.casefold().replace("\u0131", "i").replace("i\u0307", "i")
    return unicodedata.normalize("NFKC", folded)
