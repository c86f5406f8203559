"""Queues replies, mentions and follows, in the transaction that writes them."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from feed import signals
from feed.models import Post
from feed.notifications.models import NO_POST, Kind, PendingEvent


@receiver(signals.post_written)
def post_written(*, post: Post, created: bool, mentioned: Sequence[int], **_: Any) -> None:
    wanted = dict.fromkeys(mentioned, (Kind.MENTION, post.pk))
    if post.parent_id:
        # Whoever is answered hears of the reply, and not of a mention in it as well.
        for answered in Post.objects.filter(pk=post.parent_id).values_list("author_id", flat=True):
            wanted.pop(answered, None)
            if created:
                wanted[answered] = (Kind.REPLY, post.parent_id)
    PendingEvent.objects.bulk_create(
        PendingEvent(
            recipient_id=user_id,
            kind=kind,
            about_id=about,
            actor_id=post.author_id,
            post_id=post.pk,
        )
        for user_id, (kind, about) in wanted.items()
    )


@receiver(signals.followed)
def followed(*, follower_id: int, followed_id: int, **_: Any) -> None:
    PendingEvent.objects.create(
        recipient_id=followed_id,
        kind=Kind.FOLLOW,
        about_id=NO_POST,
        actor_id=follower_id,
        post_id=NO_POST,
    )
