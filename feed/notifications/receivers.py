"""Queues replies, mentions and follows, in the transaction that writes them."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from feed import signals
from feed.models import Post
from feed.notifications.models import (
    NO_POST,
    Kind,
    Notification,
    PendingEvent,
    Recheck,
    RemovedMention,
)
from feed.posts import rendering


@receiver(signals.post_written)
def post_written(*, post: Post, created: bool, mentioned: Sequence[int], **_: Any) -> None:
    if not created:
        _record_removed_mentions(post)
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


def _record_removed_mentions(post: Post) -> None:
    # In this order, one that the job moves from its queue meanwhile is still found.
    told = {
        user_id
        for model in (PendingEvent, Notification)
        for user_id in model.objects.filter(kind=Kind.MENTION, post_id=post.pk).values_list(
            "recipient_id", flat=True
        )
    }
    removed = RemovedMention.objects.filter(post=post)
    if not told and not removed.exists():
        return
    named = rendering.render(
        title=post.title, body=post.body, format=post.format, author_id=post.author_id
    ).mentioned
    removed.delete()
    RemovedMention.objects.bulk_create(
        RemovedMention(post=post, recipient_id=user_id) for user_id in told.difference(named)
    )
    Recheck.objects.create(of=Recheck.Of.POST, key=post.pk)


@receiver(signals.followed)
def followed(*, follower_id: int, followed_id: int, **_: Any) -> None:
    PendingEvent.objects.create(
        recipient_id=followed_id,
        kind=Kind.FOLLOW,
        about_id=NO_POST,
        actor_id=follower_id,
        post_id=NO_POST,
    )
