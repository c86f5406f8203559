"""Keeps a newcomer to a few places on the first page of the latest posts.

Its further posts are folded: left out of that one list, and public everywhere else.
"""

from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction

from feed.models import Post, User
from feed.posts import timelines
from feed.spam import standing

PLACES = 3
NOTICE = (
    "Your post is published, on your profile, in search and for your followers. It is not among"
    f" the latest posts, where a new account has {PLACES} places on the first page."
)


@transaction.atomic
def fold() -> None:
    """Fold the posts that are past their authors' places.

    Call it when a newcomer's post is published. A job also does, for the older posts that move up
    when others go.
    """
    while surplus := _surplus():
        # It waits for no post, so it can run under any lock. The job gets what it skips.
        free = Post.objects.filter(pk__in=surplus).select_for_update(no_key=True, skip_locked=True)
        if not (ids := list(free.values_list("pk", flat=True))):
            break
        Post.objects.filter(pk__in=ids).update(folded=True)


def is_folded(post_id: int, author: User) -> bool:
    return author.signed_up and Post.objects.filter(pk=post_id, folded=True).exists()


def unfold(author_ids: Sequence[int]) -> None:
    Post.objects.filter(author_id__in=author_ids, folded=True).update(folded=False)


def _surplus() -> list[int]:
    """The earliest keep their places, so that posting more does not keep an account on top."""
    page = Post.objects.filter(pk__in=timelines.latest().ids, author__signed_up=True)
    by_author = defaultdict(list)
    for pk, author_id in page.order_by("created_at", "pk").values_list("pk", "author_id"):
        by_author[author_id].append(pk)
    return [
        pk
        for author_id, ids in by_author.items()
        if len(ids) > PLACES and standing.is_new(author_id)
        for pk in ids[PLACES:]
    ]
