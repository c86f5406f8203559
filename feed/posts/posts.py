"""Creating, editing and deleting posts. Bad text raises `ValidationError`, keyed by field."""

from collections.abc import Sequence

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from engagement import visibility
from engagement.storage import batches, sql
from engagement.visibility import PostUnavailable
from feed import conflicts
from feed.accounts import accounts
from feed.models import MAX_BODY, MAX_TITLE, Post, User


@transaction.atomic
def create(*, author_id: int, title: str = "", body: str = "") -> Post:
    title, body = clean(title=title, body=body)
    accounts.hold_active(author_id)
    return Post.objects.create(author_id=author_id, title=title, body=body)


@transaction.atomic
def edit(
    *,
    user_id: int,
    post_id: int,
    title: str | None = None,
    body: str | None = None,
    based_on: str | None = None,
) -> None:
    """`rewrite` one's own post."""
    lock(Post.objects.filter(pk=post_id, author_id=user_id))
    check_author(user_id=user_id, post_id=post_id)
    rewrite(post_id=post_id, title=title, body=body, based_on=based_on)


@transaction.atomic
def rewrite(
    *, post_id: int, title: str | None = None, body: str | None = None, based_on: str | None = None
) -> dict[str, str]:
    """Change the given parts of any post that is not deleted. Returns the text that they replaced.

    With `based_on`, a `conflicts.version` of its title and body, it may raise `EditConflict`.
    """
    post = Post.objects.filter(pk=post_id, deleted_at=None)
    if not lock(post):
        raise PostUnavailable
    current: conflicts.Text = post.values("title", "body").get()  # type: ignore[assignment]
    title, body = clean(
        title=current["title"] if title is None else title,
        body=current["body"] if body is None else body,
    )
    wanted = {"title": title, "body": body}
    conflicts.check(based_on=based_on, current=current, wanted=wanted)
    if wanted != current:
        post.update(**wanted, edited_at=timezone.now())
    return {name: text for name, text in current.items() if text != wanted[name]}


def delete(*, user_id: int, post_id: int) -> None:
    check_author(user_id=user_id, post_id=post_id)
    delete_many([post_id])


@batches.by_index()
def delete_many(post_ids: Sequence[int]) -> None:
    """Take anyone's posts out of sight for good. `deletion.purge` then removes their rows."""
    standing = Post.objects.filter(pk__in=post_ids, deleted_at=None)
    Post.objects.filter(pk__in=lock(standing)).update(deleted_at=Now())


def lock(posts: QuerySet[Post]) -> list[int]:
    """Lock posts in the order that every bulk change uses, without holding up their likes."""
    return list(posts.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True))


def clean(*, title: str, body: str) -> tuple[str, str]:
    """The text as it is stored: a title on one line, and a body with plain line breaks."""
    title = " ".join(title.splitlines()).strip()
    body = body.replace("\r\n", "\n").replace("\r", "\n").strip()
    errors = {}
    for field, text, limit in (("title", title, MAX_TITLE), ("body", body, MAX_BODY)):
        if len(text) > limit:
            errors[field] = f"Use at most {limit:,} characters; this has {len(text):,}."
        elif "\0" in text:
            errors[field] = "Null characters are not allowed."
    if errors:
        raise ValidationError(errors)
    if not title and not body:
        raise ValidationError("Write a title or a body.")
    return title, body


def check_author(*, user_id: int, post_id: int) -> None:
    """Raise `PermissionDenied` unless the post is this account's, or `PostUnavailable`."""
    if _author_id(post_id) != user_id:
        raise PermissionDenied("Only the post's author can do this.")


def check_stats_access(*, user: User, post_id: int) -> None:
    """The same for the post's likers and charts, which moderators may see too."""
    if _author_id(post_id) != user.pk and not user.is_moderator:
        raise PermissionDenied("Only the post's author and moderators can see this.")


AUTHOR = f"SELECT author_id FROM feed_post post WHERE id = %(post)s AND {visibility.READABLE}"


def _author_id(post_id: int) -> int:
    for (author_id,) in sql.prepared(AUTHOR, {"post": post_id}):
        return author_id
    raise PostUnavailable
