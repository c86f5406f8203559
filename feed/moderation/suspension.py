"""Suspending accounts, and undoing it.

The account's own row changes first, which stops its sessions and tokens. `settle` then makes its
posts and likes follow, in batches. Each batch reads the account afresh under a lock, so the last
decision wins however suspensions, undos and killed workers interleave.
"""

import time
from collections import deque
from collections.abc import Sequence
from datetime import datetime

from engagement import counts, likes, replies
from engagement.storage import batches, sql
from feed.models import Post, User
from feed.moderation import bursts
from feed.moderation.models import PendingAccount
from feed.posts import posts

ACCOUNTS_AT_ONCE = 500


def mark(user_ids: Sequence[int], *, suspended_at: datetime | None) -> None:
    """The caller has locked the accounts FOR UPDATE, and calls `settle` after the commit."""
    User.objects.filter(pk__in=user_ids).update(suspended_at=suspended_at)
    PendingAccount.objects.bulk_create(PendingAccount(account_id=pk) for pk in user_ids)


def settle(user_ids: Sequence[int], *, seconds: float = 2) -> bool:
    """Move all these accounts' posts, then their likes for about this long. True if all moved."""
    groups = list(sql.split(sorted(set(user_ids)), ACCOUNTS_AT_ONCE))
    # A PendingAccount row added after this belongs to a later decision, so it must stay.
    marks = [
        list(PendingAccount.objects.filter(account_id__in=group).values_list("pk", flat=True))
        for group in groups
    ]
    for group in groups:
        _move_posts(group)

    deadline = time.monotonic() + seconds
    unfinished = deque(zip(groups, marks, strict=True))
    touched: set[int] = set()
    while unfinished:
        group, its_marks = unfinished[0]
        post_ids = _move_some_likes(group)
        touched.update(post_ids)
        if len(post_ids) < batches.ROWS:
            PendingAccount.objects.filter(pk__in=its_marks).delete()
            unfinished.popleft()
        if time.monotonic() > deadline:
            break
    bursts.recount(sorted(touched))
    return not unfinished


def catch_up(seconds: float = 4) -> None:
    """Settle, for about this long, the accounts that requests left unsettled."""
    waiting = PendingAccount.objects.order_by("pk").values_list("account_id", flat=True)
    settle(list(waiting[: 20 * ACCOUNTS_AT_ONCE]), seconds=seconds)


COPY_AUTHOR_SUSPENDED = """
UPDATE feed_post
SET author_suspended = (SELECT suspended_at IS NOT NULL FROM feed_user WHERE id = author_id)
WHERE id = ANY(%(posts)s::bigint[])
"""


def _move_posts(user_ids: Sequence[int]) -> None:
    with batches.by_index():
        outdated = [
            post_id
            for suspended, authors in _lock_accounts(user_ids).items()
            for post_id in Post.objects.filter(author_id__in=authors)
            .exclude(author_suspended=suspended)
            .values_list("pk", flat=True)
        ]
    for post_ids in sql.split(outdated, batches.ROWS):
        with batches.by_index():
            _lock_accounts(user_ids)
            replies.pause(post_ids)
            locked = posts.lock(Post.objects.filter(pk__in=post_ids))
            sql.rows(COPY_AUTHOR_SUSPENDED, {"posts": sql.array(locked)})
            replies.publish_on_commit(locked)


def _move_some_likes(user_ids: Sequence[int]) -> list[int]:
    """Move one batch, and return each like's post. A short batch is the last."""
    with batches.by_index():
        accounts = _lock_accounts(user_ids)
        moved = likes.park(accounts[True], limit=batches.ROWS)
        moved += likes.unpark(accounts[False], limit=batches.ROWS)
    counts.publish(sorted(set(moved)))
    return moved


def _lock_accounts(user_ids: Sequence[int]) -> dict[bool, list[int]]:
    """Lock the accounts until the commit, and group them by whether they are suspended."""
    accounts = User.objects.filter(pk__in=user_ids, deleted_at=None).order_by("pk")
    held: dict[bool, list[int]] = {True: [], False: []}
    for pk, active in accounts.select_for_update(no_key=True).values_list("pk", "is_active"):
        held[not active].append(pk)
    return held
