"""Replies: who may add one, and the order in which a thread is read."""

from typing import NamedTuple

from django.core.exceptions import PermissionDenied, ValidationError

from engagement import replies, visibility
from engagement.storage import pagination, sql
from engagement.storage.pagination import PAGE_SIZE
from engagement.visibility import PostUnavailable
from feed.models import MAX_DEPTH

SORTS = ("oldest", "best")
# A page ends early after passing this many replies that the reader cannot see.
MAX_STEPS = 3 * MAX_DEPTH
# How many direct replies "best" orders by their likes. A cursor holds their ids.
MAX_RANKED = 100


class Thread(NamedTuple):
    ids: list[int]
    next_cursor: str | None
    depths: dict[int, int]  # 1 for a direct reply to the post that was asked for.


class Place(NamedTuple):
    root_id: int
    depth: int
    locked: bool
    orphaned: bool  # The root is deleted or out of sight.
    blocked: bool  # The post's author, or the thread's, has blocked the reader.

    @property
    def refusal(self) -> str:
        """Why the reader cannot reply here, or "" if they can."""
        if self.locked:
            return "A moderator has locked this thread, so it takes no more replies."
        if self.orphaned:
            return "The post that began this thread is gone, so it takes no more replies."
        if self.blocked:
            return "You cannot reply to this post."
        if self.depth >= MAX_DEPTH:
            return f"Replies go at most {MAX_DEPTH:,} deep. Reply to an earlier post instead."
        return ""


ROOT = (
    "coalesce((SELECT root_id FROM feed_reply WHERE post_id = %(post)s::bigint), %(post)s::bigint)"
)
PLACE = f"""
SELECT {ROOT}, coalesce((SELECT depth FROM feed_reply WHERE post_id = %(post)s::bigint), 0),
       bool_or(locked_at IS NOT NULL),
       NOT bool_or(parent_id IS NULL AND {visibility.READABLE}),
       bool_or({visibility.blocks("author_id", "%(reader)s::bigint")})
FROM (SELECT * FROM feed_post WHERE id IN (%(post)s::bigint, {ROOT}) ORDER BY id {{lock}}) post
HAVING bool_or(id = %(post)s::bigint AND {visibility.READABLE})
"""


def place(post_id: int, *, reader_id: int | None, lock: bool = False) -> Place:
    """Where a readable post stands in its thread, or `PostUnavailable`."""
    statement = PLACE.format(lock="FOR SHARE" if lock else "")
    for row in sql.prepared(statement, {"post": post_id, "reader": reader_id or 0}):
        return Place(*row)
    raise PostUnavailable


def hold_open(*, parent_id: int, author_id: int) -> None:
    """Make hiding the post or locking its thread wait for this transaction, or refuse the reply."""
    replies.queue(parent_id)
    try:
        found = place(parent_id, reader_id=author_id, lock=True)
    except PostUnavailable:
        raise ValidationError({"reply_to": "That post is no longer there."}) from None
    if found.locked or found.orphaned or found.blocked:
        raise PermissionDenied(found.refusal)
    if found.refusal:
        raise ValidationError({"reply_to": found.refusal})


MOST_LIKED = """
SELECT post_id FROM feed_reply WHERE parent_id = %(top)s::bigint AND in_thread AND likes * -1 < 0
ORDER BY likes * -1, post_id LIMIT {rows}
"""

# Walks the tree depth first, so each reply comes after the one that it answers. The `ranked` direct
# replies come first, and all other replies oldest first. A step takes the first of STEPS that finds
# a row. Each is one probe of an index, so a page costs the same in a thread of any size.
COLUMNS = "post_id, parent_id, depth, created_at"
RANKED = "(SELECT %(ranked)s::bigint[])::bigint[]"
# 0 at the top, 1 and up for a ranked reply, and else NULL.
RANK = f"""
CASE walk.post_id WHEN %(top)s::bigint THEN 0 ELSE array_position({RANKED}, walk.post_id) END
"""
OLDEST = f"""
SELECT {COLUMNS}, true FROM feed_reply WHERE in_thread AND post_id <> ALL({RANKED}) AND {{}}
ORDER BY created_at, post_id LIMIT 1
"""
STEPS = {
    "first child": OLDEST.format(
        "walk.entering AND walk.post_id <> %(top)s::bigint AND parent_id = walk.post_id"
    ),
    "next ranked": f"""
        SELECT {COLUMNS}, true FROM feed_reply
        WHERE post_id = ({RANKED})[{RANK} + 1] AND (parent_id = %(top)s::bigint) IS TRUE
    """,
    "first unranked": OLDEST.format(f"{RANK} IS NOT NULL AND parent_id = %(top)s::bigint"),
    "next sibling": OLDEST.format(
        f"{RANK} IS NULL AND parent_id = walk.parent_id"
        " AND (created_at, post_id) > (walk.created_at, walk.post_id)"
    ),
    "back to the parent": f"""
        SELECT {COLUMNS}, false FROM feed_reply
        WHERE post_id = walk.parent_id AND depth > (SELECT depth FROM top)
    """,
}
STEP = " UNION ALL ".join(f"({step})" for step in STEPS.values())
WALK = f"""
WITH RECURSIVE top AS MATERIALIZED (
    SELECT coalesce(depth, 0) AS depth, coalesce(root_id, post_id) AS root_id
    FROM (VALUES (%(top)s::bigint)) asked (post_id) LEFT JOIN feed_reply USING (post_id)
), walk ({COLUMNS}, entering, listed, found, steps) AS (
    SELECT {COLUMNS}, %(entering)s::boolean, false, 0, 0
    FROM (VALUES (%(start)s::bigint)) start (post_id) LEFT JOIN feed_reply USING (post_id)
    WHERE coalesce(root_id, post_id) = (SELECT root_id FROM top)
    UNION ALL
    SELECT step.*, seen.listed, walk.found + seen.listed::int, walk.steps + 1
    FROM walk, LATERAL ({STEP} LIMIT 1) step ({COLUMNS}, entering), LATERAL (
        SELECT step.entering AND {visibility.by_id(visibility.LISTED, "step.post_id")} IS TRUE
        OFFSET 0
    ) seen (listed)
    WHERE walk.found <= %(limit)s::int AND walk.steps < {MAX_STEPS}
)
SELECT post_id, entering::int, depth - (SELECT depth FROM top), listed, steps
FROM walk WHERE listed OR steps = {MAX_STEPS} ORDER BY steps
"""


def beneath(
    post_id: int,
    *,
    reader_id: int | None = None,
    sort: str = "oldest",
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
) -> Thread:
    """A page of the replies under a post, at any depth. Bad input raises `ValidationError`.

    The cursor keeps the first page's ranking, so likes that arrive make no reply repeat or vanish.
    """
    if sort not in SORTS:
        raise ValidationError({"sort": f"Choose one of {', '.join(SORTS)}."})
    start, entering, ranked = post_id, 1, []
    if cursor:
        ranks = [sql.MAX_ID] * min(cursor.count("_") - 1, MAX_RANKED)
        start, entering, *ranked = pagination.position(cursor, sql.MAX_ID, 1, *ranks)
    elif sort == "best":
        most_liked = MOST_LIKED.format(rows=MAX_RANKED)
        ranked = [pk for (pk,) in sql.prepared(most_liked, {"top": post_id})]
    position = {"start": start, "entering": bool(entering), "ranked": sql.array(ranked)}
    rows = sql.prepared(WALK, position | {"top": post_id, "reader": reader_id or 0, "limit": limit})
    rows, has_more = rows[:limit], len(rows) > limit or (rows and rows[-1][-1] == MAX_STEPS)
    depths = {reply_id: depth for reply_id, _, depth, listed, _ in rows if listed}
    next_cursor = "_".join(map(str, [*rows[-1][:2], *ranked])) if has_more else None
    return Thread(list(depths), next_cursor, depths)
