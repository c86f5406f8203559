"""Posts that wait for a moderator. Each is hidden, so only what asks for it here can show it."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import QuerySet

from engagement import replies
from feed import signals
from feed.models import Post
from feed.posts import first_page, rendering

NOTICE = "This post is waiting for a moderator. Until it is approved, other members cannot see it."


def waiting() -> QuerySet[Post]:
    return Post.objects.filter(deleted_at=None, author_suspended=False).exclude(held_for="")


def is_own(post_id: int, *, author_id: int | None) -> bool:
    """Whether this is a held post of this account's."""
    return author_id is not None and waiting().filter(pk=post_id, author_id=author_id).exists()


def approve(post_ids: Sequence[int]) -> None:
    """Publish locked posts, and notify those whom they answer or mention."""
    _update(post_ids, held_for="", hidden_at=None)
    for post in Post.objects.filter(pk__in=post_ids).order_by("pk").iterator():
        mentioned = rendering.render(
            title=post.title, body=post.body, format=post.format, author_id=post.author_id
        ).mentioned
        signals.post_written.send(Post, post=post, created=True, mentioned=mentioned)
    first_page.fold()


def reject(post_ids: Sequence[int]) -> None:
    """They stay hidden, and wait no longer."""
    _update(post_ids, held_for="")


def hold(post_ids: Sequence[int], *, since: datetime) -> None:
    _update(post_ids, held_for="A moderator wants another look at it.", hidden_at=since)


def _update(post_ids: Sequence[int], **fields: object) -> None:
    Post.objects.filter(pk__in=post_ids).update(**fields)
    replies.publish_on_commit(post_ids)
