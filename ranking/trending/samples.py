"""Who liked and viewed some posts. A sample's size is bounded, however popular they are."""

import math
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from engagement.storage import batches, sql

# The rows that one sample reads, shared among its posts, and the most that one post gets.
ROWS = 100_000
ROWS_PER_POST = 500


class Support(NamedTuple):
    """A like or a signed-in view. Its ages are in hours, from the start of its clock hour."""

    post_id: int
    user_id: int  # 0 for an imported view.
    age: float
    first_age: float  # Greater than `age` for a like that was taken back and given again.


class Account(NamedTuple):
    days: float  # Its age. An imported account's is infinite: it was a member before it came here.
    trusted: bool
    guest: bool

    def is_new(self, days: float) -> bool:
        return self.days < days and not self.trusted


def _age(column: str) -> str:
    return f"date_part('epoch', %(now)s - engagement_hour(coalesce({column}, 'epoch'))) / 3600"


# From both ends, so that a flood of late likes cannot pass for all of a post's.
# `batches.under` explains the ANY.
END = "SELECT user_id, created_at FROM engagement_like WHERE post_id = ANY(ARRAY[post.id]) ORDER BY"
FIRST_LIKED = """coalesce((
    SELECT least(liked_at, created_at) FROM ranking_withdrawnlike
    WHERE user_id = liked.user_id AND post_id = post.id
), created_at)"""
LIKES = f"""
SELECT post.id, user_id, {_age("created_at")}, {_age(FIRST_LIKED)}
FROM unnest(%(posts)s::bigint[]) post (id), LATERAL (
    ({END} post_id, id LIMIT %(rows)s / 2) UNION ({END} post_id DESC, id DESC LIMIT %(rows)s / 2)
) liked
"""
# Accounts' keys are random, and nearly all sort above the hashed keys of other viewers. One with
# no active account is left out, as it is from the score. A hashed key has the version 8.
VIEWS = f"""
SELECT post.id, user_id, age, age
FROM unnest(%(posts)s::bigint[]) post (id), generate_series(0, %(days)s - 1) earlier, LATERAL (
    SELECT {_age("created_at")} AS age, CASE
        WHEN NOT signed_in THEN NULL
        WHEN substr(viewer::text, 15, 1) = '8' THEN 0
        ELSE (SELECT id FROM feed_user WHERE viewer_key = viewer AND is_active LIMIT 1)
    END AS user_id
    FROM engagement_view WHERE post_id = post.id AND day = %(today)s - earlier
    ORDER BY viewer DESC LIMIT %(rows)s / %(days)s + 1
) seen
WHERE user_id IS NOT NULL
"""
ACCOUNTS = """
SELECT id,
       CASE WHEN source_id IS NULL THEN date_part('epoch', %(now)s - created_at) / 86400 END,
       is_staff OR (SELECT trusted FROM spam_standing WHERE account_id = account.id) IS TRUE,
       unlisted AND signed_up
FROM feed_user account WHERE id = ANY(%(ids)s::bigint[]) AND is_active
"""


def likes(post_ids: Collection[int], now: datetime) -> list[Support]:
    """Each post's first and latest likes, of any age."""
    return _read(LIKES, post_ids, now=now)


def views(post_ids: Collection[int], now: datetime, *, since: datetime) -> list[Support]:
    """Some of each post's signed-in views on each day."""
    days = (now.date() - since.date()).days + 1
    return _read(VIEWS, post_ids, now=now, today=now.date(), days=days)


def accounts(user_ids: Collection[int], now: datetime) -> dict[int, Account]:
    """Those that are active."""
    with batches.by_index():
        rows = sql.rows(ACCOUNTS, {"ids": sql.array(user_ids), "now": now})
    return {
        pk: Account(math.inf if days is None else max(days, 0), trusted, guest)
        for pk, days, trusted, guest in rows
    }


def _read(statement: str, post_ids: Collection[int], **parameters: object) -> list[Support]:
    if not post_ids:
        return []
    each = max(min(ROWS // len(post_ids), ROWS_PER_POST), 2)
    with batches.by_index():
        rows = sql.rows(statement, {"posts": sql.array(post_ids), "rows": each, **parameters})
    return [Support(*row) for row in rows]
