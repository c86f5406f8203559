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


class Thread(NamedTuple):
    ids: list[int]
    next_cursor: str | None
    depths: dict[int, int]  # 1 for a direct reply to the post that was asked for.


class Place(NamedTuple):
    root_id: int
    depth: int
    locked: bool
    orphaned: bool  # The root was deleted, so nobody could lock the thread any more.
    blocked: bool  # The post's author, or the thread's, has blocked the reader.

    @property
    def refusal(self) -> str:
        """Why the reader cannot reply here, or "" if they can."""
        if self.locked:
            return "A moderator has locked this thread, so it takes no more replies."
        if self.orphaned:
            return "The post that began this thread was deleted, so it takes no more replies."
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
       bool_or(locked_at IS NOT NULL), NOT bool_or(parent_id IS NULL AND deleted_at IS NULL),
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


# Walks the tree depth first, so each reply comes after the one that it answers. A step takes the
# first of: the first child, the next sibling, and the way back up to the parent. Each is one probe
# of an index, so a page costs the same in a thread of any size.
# `rank` is the negated likes of the direct reply that the walk is under. The cursor keeps it, so
# that a change in that reply's likes does not move the rest of the list.
STEP = """(
    SELECT post_id, parent_id, depth, created_at, {rank} AS rank, true AS entering FROM feed_reply
    WHERE in_thread AND {condition} ORDER BY {order} LIMIT 1
)"""
BY_AGE = {"rank": "walk.rank", "order": "created_at, post_id"}
BY_LIKES = {"rank": "likes * -1", "order": "likes * -1, post_id"}
CHILD = "walk.entering AND parent_id = walk.post_id"
SIBLING = "walk.post_id <> %(top)s::bigint AND parent_id = walk.parent_id"
LATER = "(created_at, post_id) > (walk.created_at, walk.post_id)"
LESS_LIKED = "(likes * -1, post_id) > (walk.rank, walk.post_id)"
UP = """(
    SELECT post_id, parent_id, depth, created_at, walk.rank, false FROM feed_reply
    WHERE post_id = walk.parent_id AND depth > (SELECT depth FROM top)
)"""
AT_TOP, UNDER_TOP = "walk.post_id = %(top)s::bigint", "walk.parent_id = %(top)s::bigint"
STEPS = {
    "oldest": [
        STEP.format(condition=CHILD, **BY_AGE),
        STEP.format(condition=f"{SIBLING} AND {LATER}", **BY_AGE),
        UP,
    ],
    # Only the direct replies are ranked. The conversation under each stays in its own order.
    "best": [
        STEP.format(condition=f"{CHILD} AND {AT_TOP}", **BY_LIKES),
        STEP.format(condition=f"{CHILD} AND NOT {AT_TOP}", **BY_AGE),
        STEP.format(condition=f"{SIBLING} AND {UNDER_TOP} AND {LESS_LIKED}", **BY_LIKES),
        STEP.format(condition=f"{SIBLING} AND NOT {UNDER_TOP} AND {LATER}", **BY_AGE),
        UP,
    ],
}
WALK = f"""
WITH RECURSIVE top AS MATERIALIZED (
    SELECT coalesce((SELECT depth FROM feed_reply WHERE post_id = %(top)s::bigint), 0) AS depth
), walk (post_id, parent_id, depth, created_at, rank, entering, listed, found, steps) AS (
    SELECT post_id, parent_id, depth, created_at, %(rank)s::bigint, %(entering)s::boolean,
           false, 0, 0
    FROM (VALUES (%(start)s::bigint)) start (post_id) LEFT JOIN feed_reply USING (post_id)
    UNION ALL
    SELECT step.*, seen.listed, walk.found + seen.listed::int, walk.steps + 1
    FROM walk, LATERAL ({{steps}} LIMIT 1) step, LATERAL (
        SELECT step.entering AND {visibility.by_id(visibility.LISTED, "step.post_id")} IS TRUE
        OFFSET 0
    ) seen (listed)
    WHERE walk.found <= %(limit)s::int AND walk.steps < {MAX_STEPS}
)
SELECT post_id, rank, entering::int, depth - (SELECT depth FROM top), listed, steps
FROM walk WHERE listed OR steps = {MAX_STEPS} ORDER BY steps
"""
WALKS = {sort: WALK.format(steps=" UNION ALL ".join(steps)) for sort, steps in STEPS.items()}


def beneath(
    post_id: int,
    *,
    reader_id: int | None = None,
    sort: str = "oldest",
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
) -> Thread:
    """A page of the replies under a post, at any depth. Bad input raises `ValidationError`."""
    if sort not in SORTS:
        raise ValidationError({"sort": f"Choose one of {', '.join(SORTS)}."})
    start, rank, entering = (
        pagination.position(cursor, sql.MAX_ID, sql.MAX_ID, 1) if cursor else (post_id, 0, 1)
    )
    parameters = {"top": post_id, "start": start, "rank": rank, "entering": bool(entering)}
    rows = sql.prepared(WALKS[sort], parameters | {"reader": reader_id or 0, "limit": limit})
    depths = {reply_id: depth for reply_id, _, _, depth, listed, _ in rows[:limit] if listed}
    rows, has_more = rows[:limit], len(rows) > limit or (rows and rows[-1][-1] == MAX_STEPS)
    return Thread(list(depths), "_".join(map(str, rows[-1][:3])) if has_more else None, depths)
