"""Writing posts, for every entrance. Bad text raises `ValidationError`, keyed by field."""

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils import timezone

from engagement.likes import PostUnavailable
from feed import deletion
from feed.accounts import accounts
from feed.models import MAX_BODY, MAX_TITLE, Post, User


@transaction.atomic
def create(*, author_id: int, title: str = "", body: str = "") -> Post:
    title, body = clean(title=title, body=body)
    accounts.hold_active(author_id)
    return Post.objects.create(author_id=author_id, title=title, body=body)


@transaction.atomic
def edit(*, user_id: int, post_id: int, title: str | None = None, body: str | None = None) -> Post:
    """Change the given parts of one's own post, and nothing else about it."""
    post = _own(user_id, post_id, lock=True)
    text = clean(
        title=post.title if title is None else title, body=post.body if body is None else body
    )
    if text != (post.title, post.body):
        post.title, post.body = text
        post.edited_at = timezone.now()
        post.save(update_fields=["title", "body", "edited_at"])
    return post


def delete(*, user_id: int, post_id: int) -> None:
    deletion.delete_posts([_own(user_id, post_id).pk])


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


def check_insight(*, user: User, post_id: int) -> None:
    """Raise unless this account may see the post's likers and chart: its author or a moderator."""
    if _visible(post_id).author_id != user.pk and not user.is_moderator:
        raise PermissionDenied("Only the post's author and moderators can see this.")


def _own(user_id: int, post_id: int, *, lock: bool = False) -> Post:
    post = _visible(post_id, lock=lock)
    if post.author_id != user_id:
        raise PermissionDenied("Only the post's author can do this.")
    return post


def _visible(post_id: int, *, lock: bool = False) -> Post:
    # A plain FOR UPDATE would hold up the post's likes.
    posts = Post.objects.select_for_update(no_key=True) if lock else Post.objects.all()
    try:
        return posts.get(pk=post_id, visible=True)
    except Post.DoesNotExist:
        raise PostUnavailable from None
