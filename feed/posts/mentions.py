"""What counts as an @mention, and which account it names."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from engagement import visibility
from engagement.storage import sql
from feed.models import USERNAME_PATTERN

MAX_PER_POST = 20

# Scripts without spaces may touch a mention. Any other letter makes it part of a mail address.
_WORD = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\u30fc]]"
PATTERN = rf"@(?<![{_WORD}/=@+]@)(?P<name>(?>{USERNAME_PATTERN}))(?![@\p{{Latin}}\p{{Mn}}])"

NAMED = f"""
SELECT account.id, username, {visibility.blocks("account.id", "%(author)s::bigint")}
FROM unnest(%(names)s::text[]) name, LATERAL (
    SELECT id, username FROM feed_user WHERE upper(username) = upper(name) AND is_active LIMIT 1
) account
"""


class Account(NamedTuple):
    id: int
    username: str
    blocks_author: bool


def find(names: Iterable[str], *, author_id: int) -> dict[str, Account]:
    """The active accounts that the first names stand for, by name in lower case. One query."""
    wanted = list(itertools.islice(dict.fromkeys(name.lower() for name in names), MAX_PER_POST))
    if not wanted:
        return {}
    spellings = list({each for name in wanted for each in _spellings(name)})
    rows = sql.rows(NAMED, {"names": spellings, "author": author_id})
    found = {row[1].lower(): Account(*row) for row in rows}
    return {name: found[each] for name in wanted for each in _spellings(name) if each in found}


def _spellings(name: str) -> list[str]:
    """The likeliest comes last: a name may end in a full stop, but more often a sentence does."""
    return [name.partition("..")[0], name.partition("--")[0], name, name.rstrip(".-")]
