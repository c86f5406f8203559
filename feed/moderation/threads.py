"""A post's thread, whether or not readers can see the post."""

from collections.abc import Sequence

from django.db.models import prefetch_related_objects

from feed.models import Post, Reply


def roots(post_ids: Sequence[int]) -> list[int]:
    """The first post of each one's thread, once each."""
    found = dict(Reply.objects.filter(pk__in=post_ids).values_list("pk", "root_id"))
    return list(dict.fromkeys(found.get(pk, pk) for pk in post_ids))


def add_parents(posts: Sequence[Post]) -> None:
    """Give each post `parent`, which is None unless it replies to a post that is still there."""
    standing = Post.objects.filter(deleted_at=None)
    parents = standing.in_bulk({post.parent_id for post in posts} - {None})
    prefetch_related_objects(list(parents.values()), "author", "images")
    for post in posts:
        vars(post)["parent"] = parents.get(post.parent_id)
