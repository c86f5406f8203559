"""The members whom a query names. A source's readers are never among them."""

from collections.abc import Sequence
from typing import NamedTuple

from engagement import visibility
from engagement.storage import sql

MAX_SHOWN = 3
# How many accounts each way of matching a name offers.
CANDIDATES = 20
MAX_NAME_WORDS = 6

MEMBER = "is_active AND NOT unlisted"


class Person(NamedTuple):
    id: int
    whole_name: bool  # False if the query is only a part of their name.


BY_USERNAME = f"""
SELECT name, id FROM unnest(%(names)s::text[]) name, LATERAL (
    SELECT id FROM feed_user
    WHERE upper(username) IN (upper(name), upper(rtrim(name, '.'))) AND {MEMBER}
    ORDER BY length(username) DESC LIMIT 1
) account
"""


def by_username(names: list[str]) -> dict[str, int]:
    """The ids of those that exist. A full stop after a name may be the sentence's."""
    return dict(sql.rows(BY_USERNAME, {"names": names})) if names else {}


# A planner that could see the name would plan every search anew, which takes most of its time.
NAME = "(SELECT %(name)s::text)"


def _between(column: str, first: str, beyond: str) -> str:
    """The accounts from the name with one ending to the name with another, in an index's order."""
    return f"""(
        SELECT id FROM feed_user
        WHERE upper({column}) ~>=~ (upper({NAME}) || '{first}')
          AND upper({column}) ~<~ (upper({NAME}) || '{beyond}')
        ORDER BY upper({column}) USING ~<~ LIMIT {CANDIDATES}
    )"""


# "marta" is the first word of marta, marta.k, marta84 and marta_k, and not of martak.
NAMED = f"""
SELECT id, is_username OR is_display_name
FROM (
    {_between("username", "", "A")} UNION {_between("username", "_", "`")}
    UNION {_between("display_name", "", " ")}
    UNION SELECT unnest(ranking_named(nullif(ranking_name_words({NAME}), '{{}}'), {CANDIDATES}))
) found, LATERAL (
    SELECT upper(username) = upper({NAME}) is_username,
           ranking_name_words(display_name) = nullif(ranking_name_words({NAME}), '{{}}')
           OR display_name = {NAME} is_display_name
    FROM feed_user WHERE id = found.id AND {MEMBER} LIMIT 1
) account
WHERE id NOT IN (SELECT target_id FROM feed_mute WHERE user_id = %(reader)s::bigint)
ORDER BY is_username DESC, is_display_name DESC NULLS LAST, id LIMIT {MAX_SHOWN}
"""


def named(name: str, reader_id: int | None = None) -> list[Person]:
    """By username, by display name or by any words of one, less those whom the reader muted."""
    if not 0 < len(name.split()) <= MAX_NAME_WORDS:
        return []
    rows = sql.prepared(NAMED, {"name": name, "reader": reader_id or 0})
    return [Person(user_id, bool(whole)) for user_id, whole in rows]


LATEST_POSTS = f"""
SELECT id FROM unnest(%(authors)s::bigint[]) author, LATERAL (
    SELECT id, created_at FROM feed_post post WHERE author_id = author AND {visibility.VISIBLE}
    ORDER BY created_at DESC, id DESC LIMIT %(wanted)s
) latest
ORDER BY created_at DESC, id DESC LIMIT %(wanted)s
"""


def latest_posts(author_ids: Sequence[int], wanted: int) -> list[int]:
    parameters = {"authors": sql.array(author_ids), "wanted": wanted}
    return [post_id for (post_id,) in sql.rows(LATEST_POSTS, parameters)] if author_ids else []
