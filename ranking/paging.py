"""Paging through an order that changes meanwhile. The cursor names the posts already shown.

However the order moves between two pages, no post is repeated or skipped. The cursor grows with
each page, so such a list must have an end.
"""

import itertools
import re
from collections.abc import Sequence

from django.core.exceptions import ValidationError

from engagement.storage.pagination import Page

# 500 gaps of this length still add up to an id that Postgres can hold.
_GAP = re.compile("[0-9a-f]{1,13}")


def shown(cursor: str | None, most: int) -> set[int]:
    """The posts on earlier pages of a list of at most `most`, or `ValidationError`."""
    gaps = cursor.split("_") if cursor else []
    if len(gaps) > most or not all(map(_GAP.fullmatch, gaps)):
        raise ValidationError({"cursor": "This is not a cursor that the list gave out."})
    return set(itertools.accumulate(int(gap, 16) for gap in gaps))


def page(ids: Sequence[int], shown: set[int], limit: int, most: int) -> Page:
    """The next page, from the ids that follow those shown. Give more than `limit` if there are."""
    ids = ids[: most - len(shown)]
    following = _cursor(shown.union(ids[:limit])) if len(ids) > limit else None
    return Page(list(ids[:limit]), following)


def _cursor(shown: set[int]) -> str:
    """The gaps between the ids, which are shorter than the ids."""
    return "_".join(f"{b - a:x}" for a, b in itertools.pairwise([0, *sorted(shown)]))
