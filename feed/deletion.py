"""Deleting posts and accounts of any size.

The request ends access and hides the posts. The rows go in batches that each commit, and
`deleted_at` is the only record of what is left to do, so a killed worker loses nothing.
"""

from collections.abc import Sequence

from django.contrib.auth.hashers import make_password
from django.contrib.postgres.functions import RandomUUID
from django.db import transaction
from django.db.models.functions import Now

from engagement import counts, ledger, replies, rollup
from engagement.storage import batches, sql
from feed.accounts import superusers
from feed.models import ApiToken, Post, User
from feed.posts import posts
from ranking.trending import trending

# How many deleted accounts, and how many deleted posts, a batch of `purge` works on.
OWNERS_AT_ONCE = 1_000
# The totals of deleted posts are swept by ranges of this many ids.
SWEEP_IDS = 256


def delete_account(*, user_id: int) -> None:
    """End an account's access, remove its posts, and cut the link between it and its views."""
    close_accounts([user_id])
    clear_out([user_id])


@batches.by_index()
def close_accounts(user_ids: Sequence[int]) -> None:
    """The first half of `delete_account`. After the commit, call `clear_out`."""
    superusers.check_one_remains(without=user_ids)
    accounts = User.objects.filter(pk__in=user_ids, deleted_at=None)
    # FOR UPDATE waits for their likes and posts in flight, and turns later ones away.
    list(accounts.select_for_update().order_by("pk").values_list("pk"))
    trending.discount_views(user_ids)
    accounts.update(
        deleted_at=Now(),
        viewer_key=RandomUUID(),
        password=make_password(None),
        email="",
        display_name="",
        bio="",
    )
    ApiToken.objects.filter(user_id__in=user_ids).delete()


def clear_out(user_ids: Sequence[int]) -> None:
    """Delete closed accounts' posts and one batch of their likes. `purge` does the rest."""
    _delete_posts_of(user_ids)
    with batches.by_index():
        unliked = _delete_some("engagement_like", "user_id", user_ids, returning="post_id")
    counts.publish(sorted(set(unliked)))


def purge(seconds: float = 4) -> None:
    """Work through deleted accounts and posts until none is left, or for about this long."""
    # Posts are left only if a request died in `clear_out`.
    _delete_posts_of(_deleted(User))
    batches.repeat(purge_batch, seconds)


def purge_batch() -> bool:
    """Remove one batch of rows. False if there was nothing to do, or another worker is at it."""
    with batches.by_index():
        if not sql.lock("purge", wait=False):
            return False
        # Accounts go first, since their likes still stand in the counts of visible posts.
        if _purge_accounts():
            return True
        post_ids = _deleted(Post)
        for table in (
            "engagement_like",
            "engagement_view",
            "engagement_parkedlike",
            "sources_lastchoice",
        ):
            if _delete_some(table, "post_id", post_ids):
                return True
        if post_ids and rollup.purge(post_ids):
            return True
        emptied = [pk for (pk,) in sql.rows(WITHOUT_LIKES, {"ids": sql.array(post_ids)})]
        gone = _delete_some("feed_post", "id", emptied)
    for block in {post_id // SWEEP_IDS for post_id in gone}:
        ledger.sweep(range(block * SWEEP_IDS, (block + 1) * SWEEP_IDS))
    return bool(gone)


# A like that is left was locked by a suspension or an undo, which will lock its post next.
# Deleting that post now would deadlock with it.
WITHOUT_LIKES = """
SELECT id FROM unnest(%(ids)s::bigint[]) post (id)
WHERE (SELECT true FROM engagement_like WHERE post_id = post.id LIMIT 1) IS NULL
  AND (SELECT true FROM engagement_parkedlike WHERE post_id = post.id LIMIT 1) IS NULL
"""


def _purge_accounts() -> bool:
    user_ids = _deleted(User)
    if not user_ids:
        return False
    for table, column in (
        ("engagement_like", "user_id"),
        ("engagement_parkedlike", "user_id"),
        ("sources_lastchoice", "user_id"),
        ("feed_follow", "follower_id"),
        ("feed_follow", "followed_id"),
        ("feed_mute", "user_id"),
        ("feed_mute", "target_id"),
    ):
        if _delete_some(table, column, user_ids):
            return True
    emptied = [pk for (pk,) in sql.rows(WITHOUT_POSTS, {"ids": sql.array(user_ids)})]
    # Through the ORM, which also clears their groups and admin history.
    return User.objects.filter(pk__in=emptied).delete()[0] > 0


WITHOUT_POSTS = """
SELECT id FROM unnest(%(ids)s::bigint[]) account (id)
WHERE (SELECT true FROM feed_post WHERE author_id = account.id LIMIT 1) IS NULL
"""


def _deleted(model: type[User] | type[Post]) -> list[int]:
    rows = model.objects.filter(deleted_at__isnull=False).order_by("pk")
    return list(rows.values_list("pk", flat=True)[:OWNERS_AT_ONCE])


def _delete_posts_of(user_ids: Sequence[int]) -> None:
    remaining = Post.objects.filter(author_id__in=user_ids, deleted_at=None)
    with batches.by_index():
        post_ids = list(remaining.values_list("pk", flat=True))
    for some in sql.split(post_ids, batches.ROWS):
        with transaction.atomic():
            replies.pause(some)
            posts.delete_many(some)


DELETE_SOME = """
DELETE FROM {table} WHERE ctid = ANY(ARRAY(
    SELECT ctid FROM {table} WHERE {column} = ANY(%(ids)s::bigint[])
    LIMIT %(rows)s FOR UPDATE SKIP LOCKED
))
RETURNING {returning}
"""


def _delete_some(table: str, column: str, ids: Sequence[int], *, returning: str = "") -> list[int]:
    if not ids:
        return []
    statement = DELETE_SOME.format(table=table, column=column, returning=returning or column)
    return [row[0] for row in sql.rows(statement, {"ids": sql.array(ids), "rows": batches.ROWS})]
