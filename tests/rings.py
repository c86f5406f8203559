"""Rings of every kind that has been tried, for the tests and for the benchmark's table."""

import random
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from engagement.models import Like, View
from feed.models import Post
from tests import factories


class Plan(NamedTuple):
    accounts: int = 10
    days_old: float = 0
    authors: int | None = None  # How many of the accounts write two posts each. All, if None.
    mutual: bool = True  # Whether the authors give likes too.
    likes: int | None = None  # How many of the ring's posts each account likes. All, if None.
    hours: float = 0  # The likes are spread over this long.
    honest_likes: int = 0  # How many other posts each account likes, to look ordinary.
    views: bool = False  # Each account views every post.
    guest_views: int = 0
    extras: int = 0  # New accounts that like two of its posts each, to pass for outsiders.
    groups: int = 1  # It is this many rings, each as described.
    rehearsed: bool = False  # It did the same eight days ago.

    def run(self, seed=1):
        """Returns the accounts that gave likes or views, and the ids of the posts."""
        chance = random.Random(seed)
        recent = Post.objects.filter(parent_id=None, created_at__gt=_ago(48)).order_by("pk")
        honest = list(recent.values_list("pk", flat=True))
        members, post_ids = [], set()
        for _ in range(self.groups):
            accounts = factories.users(
                self.accounts, created_at=_ago(self.days_old * 24 + self.hours)
            )
            authors = accounts[: self.authors]
            likers = accounts if self.mutual else accounts[self.authors :]
            if self.rehearsed:
                self._round(authors, likers, [], chance, hours_ago=8 * 24)
            post_ids |= self._round(authors, likers, honest, chance, hours_ago=0)
            members += likers
        extras = factories.users(self.extras)
        Like.objects.bulk_create(
            Like(user=extra, post_id=pk)
            for extra in extras
            for pk in chance.sample(sorted(post_ids), 2)
        )
        return members, post_ids

    def _round(self, authors, likers, honest, chance, *, hours_ago):
        posts = Post.objects.bulk_create(
            Post(author=author, body="Buy now", created_at=_ago(hours_ago + self.hours))
            for author in authors * 2
        )
        likes, views, now = [], [], timezone.now()
        for liker in likers:
            others = [post.pk for post in posts if post.author != liker]
            chosen = others if self.likes is None else chance.sample(others, self.likes)
            likes += [
                Like(
                    user=liker,
                    post_id=pk,
                    created_at=_ago(hours_ago + self.hours * chance.random()),
                )
                for pk in chosen + chance.sample(honest, self.honest_likes)
            ]
            seen = {"viewer": liker.viewer_key, "day": now.date(), "created_at": now}
            views += [View(post_id=pk, signed_in=True, **seen) for pk in others if self.views]
        Like.objects.bulk_create(sorted(likes, key=lambda like: like.created_at), batch_size=5000)
        View.objects.bulk_create(views, batch_size=5000)
        for post in posts if self.guest_views else ():
            factories.views(post, self.guest_views)
        return {post.pk for post in posts}


def _ago(hours):
    return timezone.now() - timedelta(hours=hours)


def community(posts=24):
    """Posts by as many old members, each liked by 3 to 5 of 60 others. Returns their ids."""
    chance, joined = random.Random(1), _ago(24 * 100)
    readers = factories.users(60, created_at=joined)
    written = Post.objects.bulk_create(
        Post(author=author, body="News") for author in factories.users(posts, created_at=joined)
    )
    Like.objects.bulk_create(
        Like(user=reader, post=post)
        for post in written
        for reader in chance.sample(readers, chance.randint(3, 5))
    )
    return {post.pk for post in written}
