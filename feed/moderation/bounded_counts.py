"""Numbers for lists of posts and accounts. A count stops early, so its cost has a bound."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from engagement import counts
from engagement.storage import batches, sql
from feed.models import Post, User
from feed.moderation import formatting


@batches.by_index()
def count(rows: QuerySet[Any], most: int = 1_000) -> str:
    """How many rows, or "1,000+". They are read in their order, which should be an index's."""
    return formatting.at_most(rows.values("pk")[: most + 1].count(), most)


def add_counts(posts: Sequence[Post]) -> None:
    """Give each post `numbers`, its display counts."""
    numbers = counts.for_list([post.pk for post in posts])
    for post in posts:
        vars(post)["numbers"] = numbers[post.pk]


# `batches.under` explains the ANY.
OWNED = """(SELECT count(*) FROM (
    SELECT FROM {table} WHERE {column} = ANY(ARRAY[account.id]) AND {condition}
    ORDER BY {column} LIMIT %(most)s + 1
) owned)"""
ACTIVITY = f"""
SELECT id, {OWNED.format(table="feed_post", column="author_id", condition="deleted_at IS NULL")},
       {OWNED.format(table="engagement_like", column="user_id", condition="true")}
       + {OWNED.format(table="engagement_parkedlike", column="user_id", condition="true")}
FROM unnest(%(ids)s::bigint[]) account (id)
"""


@batches.by_index()
def add_activity(users: Sequence[User], most: int = 100) -> None:
    """Give each account `post_total` and `like_total`, as text. A suspension changes neither."""
    rows = sql.rows(ACTIVITY, {"ids": sql.array({user.pk for user in users}), "most": most})
    totals = {pk: (posts, likes) for pk, posts, likes in rows}
    for user in users:
        posts, likes = (formatting.at_most(total, most) for total in totals[user.pk])
        vars(user).update(post_total=posts, like_total=likes)
