"""Creating, editing and deleting posts. Bad text raises `ValidationError`, keyed by field."""

import contextlib
import copy
import re
from collections.abc import Sequence
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from engagement import replies, visibility
from engagement.storage import batches, sql
from engagement.visibility import PostUnavailable
from feed import characters, signals
from feed.accounts import accounts
from feed.images import attachments
from feed.images.attachments import Attachment
from feed.models import MAX_BODY, MAX_TITLE, Post, User
from feed.posts import first_page, held, rendering, threads
from feed.spam import repeats, screening, standing

EDITED_FIELDS = [
    "title",
    "body",
    "format",
    "html",
    "excerpt_html",
    "tags",
    "has_images",
    "edited_at",
]


@transaction.atomic
def create(
    *,
    author_id: int,
    title: str = "",
    body: str = "",
    format: str = Post.Format.PLAIN,
    reply_to: int | None = None,
    images: Sequence[Attachment] = (),
) -> Post:
    """A reply to a locked thread, or to someone who blocks its author, is `PermissionDenied`.

    A newcomer may get `RateLimited`, or a post that is held or folded.
    """
    post = Post(author_id=author_id, format=format, parent_id=reply_to, has_images=bool(images))
    post.title, post.body = clean(title=title, body=body, format=format, has_images=post.has_images)
    mentioned = _render(post)
    accounts.hold_active(author_id)
    if reply_to is not None:
        threads.hold_open(parent_id=reply_to, author_id=author_id)
    if newcomer := standing.newcomer(author_id):
        screening.take_turn()
        screening.save_new(newcomer, post, mentions=len(mentioned))
        if reply_to is None:
            first_page.fold()
    else:
        post.save()
    if reply_to is not None:
        replies.publish_on_commit([post.pk])
    if images:
        attachments.replace(post_id=post.pk, owner_id=author_id, wanted=images)
    if not post.held_for:
        signals.post_written.send(Post, post=post, created=True, mentioned=mentioned)
    return post


@transaction.atomic
def edit(*, user_id: int, post_id: int, **changes: Any) -> None:
    """`rewrite` one's own post. Only then do new mentions notify, and newcomers' rules apply."""
    if held.is_own(post_id, author_id=user_id):
        raise PermissionDenied("This post is waiting for a moderator, so it cannot be edited yet.")
    check_author(user_id=user_id, post_id=post_id)
    accounts.hold_active(user_id)
    replies.pause([post_id])
    lock(Post.objects.filter(pk=post_id))
    # A moderator may have hidden it meanwhile.
    check_author(user_id=user_id, post_id=post_id)
    if parent_id := Post.objects.values_list("parent_id", flat=True).get(pk=post_id):
        _check_thread([post_id, parent_id], user_id)
    rewrite(post_id=post_id, by_author=True, **changes)


def _check_thread(post_ids: Sequence[int], user_id: int) -> None:
    """An edit must not say what a lock or a block keeps a new reply from saying."""
    for post_id in post_ids:
        with contextlib.suppress(PostUnavailable):  # A reply outlives what it answers.
            place = threads.place(post_id, reader_id=user_id)
            if place.locked or place.blocked:
                raise PermissionDenied(place.refusal)


@transaction.atomic
def rewrite(
    *,
    post_id: int,
    title: str | None = None,
    body: str | None = None,
    format: str | None = None,
    images: Sequence[Attachment] | None = None,
    by_author: bool = False,
) -> dict[str, str]:
    """Change the given parts of any post that is not deleted. Returns the text it replaced."""
    post = Post.objects.select_for_update(no_key=True).filter(pk=post_id, deleted_at=None).first()
    if post is None:
        raise PostUnavailable
    before, current = copy.copy(post), {"title": post.title, "body": post.body}
    post.format = format or post.format
    post.has_images = post.has_images if images is None else bool(images)
    post.title, post.body = clean(
        title=post.title if title is None else title,
        body=post.body if body is None else body,
        format=post.format,
        has_images=post.has_images,
    )
    wanted = {"title": post.title, "body": post.body}
    if newcomer := standing.newcomer(post.author_id) if by_author else None:
        screening.take_turn()
    new_images = images is not None and attachments.replace(
        post_id=post_id, owner_id=post.author_id, wanted=images
    )
    if wanted != current or post.format != before.format or new_images:
        mentioned, post.edited_at = _render(post), timezone.now()
        # Else the trigger `forget_html` takes unchanged HTML, as after a new title, for stale.
        Post.objects.filter(pk=post_id).update(html=None)
        post.save(update_fields=EDITED_FIELDS)
        if by_author:
            if mentioned or newcomer:
                mentioned = sorted(set(mentioned) - set(_render(before)))
            if newcomer:
                screening.check_edit(newcomer, before, post, mentions=len(mentioned))
            signals.post_written.send(Post, post=post, created=False, mentioned=mentioned)
    return {name: text for name, text in current.items() if text != wanted[name]}


def _render(post: Post) -> list[int]:
    """Fill in the fields that follow from the text. Returns the accounts that it mentions."""
    post.html, post.excerpt_html, post.tags, mentioned = rendering.render(
        title=post.title,
        body=post.body,
        format=post.format,
        author_id=post.author_id,
        given_tags=post.given_tags,
    )
    return mentioned


@transaction.atomic
def delete(*, user_id: int, post_id: int) -> None:
    if not held.is_own(post_id, author_id=user_id):
        check_author(user_id=user_id, post_id=post_id)
    replies.pause([post_id])
    delete_many([post_id])
    repeats.withdraw(post_id)
    first_page.fold()


@batches.by_index()
def delete_many(post_ids: Sequence[int]) -> None:
    """Take anyone's posts out of sight for good. `deletion.purge` then removes their rows."""
    standing = Post.objects.filter(pk__in=post_ids, deleted_at=None)
    Post.objects.filter(pk__in=lock(standing)).update(deleted_at=Now())
    replies.publish_on_commit(post_ids)


def lock(posts: QuerySet[Post]) -> list[int]:
    """Lock posts in the order that every bulk change uses, without holding up their likes."""
    return list(posts.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True))


def clean(
    *, title: str, body: str, format: str = Post.Format.PLAIN, has_images: bool = False
) -> tuple[str, str]:
    """The text as it is stored: a title on one line, and a body with plain line breaks."""
    title = " ".join(title.splitlines()).strip()
    body = body.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    # In Markdown, the first line's indent makes it code.
    body = re.sub(r"\A\s*\n", "", body) if format == Post.Format.MARKDOWN else body.lstrip()
    errors = {}
    for field, text, limit in (("title", title, MAX_TITLE), ("body", body, MAX_BODY)):
        if len(text) > limit:
            errors[field] = f"Use at most {limit:,} characters; this has {len(text):,}."
        elif "\0" in text:
            errors[field] = "Null characters are not allowed."
    if errors:
        raise ValidationError(errors)
    title, body = ("" if characters.is_blank(text) else text for text in (title, body))
    if not (title or body or has_images):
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
