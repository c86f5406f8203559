"""Creating a post at most once, however often its request is retried."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction

from feed.accounts import accounts
from feed.images.attachments import Attachment
from feed.models import IdempotencyKey, Post
from feed.posts import posts

MAX_KEY = 255


class KeyReused(Exception):
    """The account has already used this key for a different text."""


class Creation(NamedTuple):
    post_id: int
    replayed: bool


@transaction.atomic
def create_post(*, author_id: int, key: str, **content: Any) -> Creation:
    """The post that this account's key made, now or earlier. `content` is for `posts.create`.

    The key commits with its post, so a request that failed leaves it unused. A retry that overtakes
    the first attempt waits at the key's unique index, and then finds that attempt's post.
    """
    if not (0 < len(key) <= MAX_KEY and key.isascii() and key.isprintable()):
        raise ValidationError(
            {"Idempotency-Key": f"Use 1 to {MAX_KEY} printable ASCII characters."}
        )
    fingerprint = _fingerprint(**content)
    accounts.hold_active(author_id)
    use, is_new = IdempotencyKey.objects.get_or_create(
        user_id=author_id, key=key, defaults={"fingerprint": fingerprint}
    )
    if use.fingerprint != fingerprint:
        raise KeyReused
    if use.post_id is None:
        use.post_id = posts.create(author_id=author_id, **content).pk
        use.save(update_fields=["post_id"])
    return Creation(use.post_id, replayed=not is_new)


def _fingerprint(
    *,
    title: str = "",
    body: str = "",
    format: str = Post.Format.PLAIN,
    reply_to: int | None = None,
    images: Sequence[Attachment] = (),
) -> bytes:
    parts = [*posts.clean(title=title, body=body, format=format, has_images=bool(images))]
    # Stored keys of plain posts are hashes of the text alone.
    if format != Post.Format.PLAIN or reply_to or images:
        parts += [format, str(reply_to), *(f"{each['id']} {each['alt']}" for each in images)]
    return hashlib.sha256("\0".join(parts).encode()).digest()
