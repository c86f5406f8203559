"""Taking an image out of a post, or an avatar from an account."""

from collections.abc import Sequence

from feed.images import avatars
from feed.images.attachments import Attachment
from feed.images.models import Image
from feed.models import Post
from feed.posts import posts


def remove_images(image_ids: Sequence[int]) -> None:
    """A post that is left with no image and no text is deleted. The caller has locked the posts."""
    owning = Image.objects.filter(pk__in=image_ids).values("post_id")
    for post in Post.objects.filter(pk__in=owning):
        others = post.images.exclude(pk__in=image_ids).order_by("position")
        kept = [Attachment(id=image.pk, alt=image.alt) for image in others]
        if kept or post.title or post.body:
            posts.rewrite(post_id=post.pk, images=kept)
        else:
            posts.delete_many([post.pk])


def remove_avatars(user_ids: Sequence[int]) -> None:
    for user_id in user_ids:
        avatars.remove(user_id=user_id)
