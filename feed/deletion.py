"""Deleting posts and accounts of any size.

Access ends in the request. The rows go in batches that each commit, and `deleted_at` is the only
record of what is left to do, so a killed worker loses nothing.
"""

import time
import uuid
from collections.abc import Sequence

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models.functions import Now

from engagement import counts, sql
from feed.models import ApiToken, Post, User

BATCH = 5_000
POSTS_AT_ONCE = 200


def delete_posts(post_ids: Sequence[int]) -> int:
    """Take posts out of sight for good. Returns how many were not deleted already."""
    return Post.objects.filter(pk__in=post_ids, deleted_at=None).update(deleted_at=Now())


def delete_account(*, user_id: int) -> None:
    """End an account's access, remove its posts, and cut the link between it and its views."""
    with transaction.atomic():
        # FOR UPDATE waits for its likes and posts in flight, and turns later ones away.
        accounts = User.objects.filter(pk=user_id, deleted_at=None)
        if not accounts.select_for_update().values_list("pk"):
            return
        accounts.update(
            deleted_at=Now(),
            viewer_key=uuid.uuid4(),
            password=make_password(None),
            email="",
            display_name="",
            bio="",
        )
        ApiToken.objects.filter(user_id=user_id).delete()
        Post.objects.filter(author_id=user_id, deleted_at=None).update(deleted_at=Now())
        # For all but the heaviest accounts, this is every like.
        unliked = _delete_some("engagement_like", "user_id", [user_id], returning="post_id")
    counts.publish(unliked)


def purge(seconds: float = 4) -> None:
    """Work through deleted accounts and posts until none is left, or for about this long."""
    deadline = time.monotonic() + seconds
    while purge_batch() and time.monotonic() < deadline:
        pass


@transaction.atomic
def purge_batch() -> bool:
    """Remove one batch of rows. False if there was nothing to do, or another worker is at it."""
    if not sql.lock("purge", wait=False):
        return False
    users = User.objects.filter(deleted_at__isnull=False).values_list("pk", flat=True)
    posts = Post.objects.filter(deleted_at__isnull=False).values_list("pk", flat=True)
    user_ids, post_ids = list(users[:BATCH]), list(posts[:POSTS_AT_ONCE])
    # Deleted accounts' likes go first, since they still stand in the counts of visible posts.
    for table, column, ids in (
        ("engagement_like", "user_id", user_ids),
        ("engagement_like", "post_id", post_ids),
        ("engagement_view", "post_id", post_ids),
        ("engagement_parkedlike", "post_id", post_ids),
        ("feed_post", "id", post_ids),
        ("engagement_parkedlike", "user_id", user_ids),
        ("feed_follow", "follower_id", user_ids),
        ("feed_follow", "followed_id", user_ids),
    ):
        if ids and _delete_some(table, column, ids, returning=column):
            return True
    # Through the ORM, which also clears their groups and admin history.
    return User.objects.filter(pk__in=user_ids[:POSTS_AT_ONCE], posts=None).delete()[0] > 0


DELETE_SOME = """
DELETE FROM {table} WHERE ctid = ANY(ARRAY(
    SELECT ctid FROM {table} WHERE {column} = ANY(%(ids)s::bigint[])
    LIMIT %(batch)s FOR UPDATE SKIP LOCKED
))
RETURNING {returning}
"""


def _delete_some(table: str, column: str, ids: list[int], *, returning: str) -> list[int]:
    statement = DELETE_SOME.format(table=table, column=column, returning=returning)
    return [row[0] for row in sql.rows(statement, {"ids": sql.array(ids), "batch": BATCH})]
