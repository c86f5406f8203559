"""Templates for the parts that are on every page, or on a page twenty times.

Django renders such a template once for each of its few shapes, with gaps where the values go.
A request only escapes its values and drops them into the gaps, some ten times faster.
"""

import functools
import html
import re
from collections.abc import Hashable, Mapping

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

_GAP = re.compile("\0([0-9]+)\0")
_INDENT = re.compile(r"\n\s+")


def fill(template: str, values: Mapping[str, object], **shape: Hashable) -> SafeString:
    """What rendering `values | shape` would give.

    The template may only print a value. Whatever it tests or filters belongs in `shape`.
    """
    escaped = (
        value if isinstance(value, SafeString) else html.escape(str(value))
        for value in values.values()
    )
    return SafeString(_cut(template, tuple(values), **shape).format(*escaped))


@functools.lru_cache(maxsize=512)
def _cut(template: str, names: tuple[str, ...], **shape: Hashable) -> str:
    gaps = {name: f"\0{number}\0" for number, name in enumerate(names)}
    page = _INDENT.sub("\n", render_to_string(template, gaps | shape))
    return _GAP.sub(r"{\1}", page.replace("{", "{{").replace("}", "}}"))


def url(name: str, argument: int | str) -> str:
    """`reverse` for a path that takes one id or username, neither of which ever needs quoting."""
    return _path(name).replace("0", str(argument))


@functools.cache
def _path(name: str) -> str:
    return reverse(name, args=[0])
