"""A small community with a week of history, for trying the site out."""

import random
import secrets
import tomllib
from collections.abc import Iterable
from datetime import datetime, timedelta
from importlib import resources
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.db import connection, transaction
from django.utils import timezone

from engagement import counts, viewers
from engagement.storage import sql
from feed.models import Follow, Post, RetiredName, User

USERNAME = "demo"
READERS = 1500
WEEK_HOURS = 7 * 24
VIRAL_SHARE = 0.85  # Of all accounts, who like the viral post.


class SiteNotEmpty(Exception):
    """The site has accounts, so it is somebody's."""


class Draft(NamedTuple):
    post: Post
    likes: int
    viral: bool


def create() -> str:
    """Fill an empty site, all at once or not at all. Returns the password of `USERNAME`."""
    topics = tomllib.loads(resources.files(__package__).joinpath("posts.toml").read_text("utf-8"))
    # The same community every time. Only the password is a secret.
    chance = random.Random(1)
    password = secrets.token_urlsafe(12)
    now = timezone.now()
    with transaction.atomic():
        sql.lock("demo")
        if User.objects.exists() or RetiredName.objects.exists():
            raise SiteNotEmpty
        authors = {topic: _author(topic) for topic in topics}
        you = authors["you"]
        you.set_password(password)
        accounts = [*authors.values(), *map(_reader, range(1, READERS + 1))]
        for account in accounts:
            account.created_at = now - timedelta(days=chance.uniform(30, 400))
        User.objects.bulk_create(accounts)

        drafts = [
            _draft(entry, authors[topic], now, chance)
            for topic, entries in topics.items()
            for entry in entries
        ]
        drafts.sort(key=lambda draft: draft.post.created_at)
        Post.objects.bulk_create(draft.post for draft in drafts)
        _follow(you, list(authors.values()), accounts, chance)
        _engage(you, drafts, accounts, now, chance)
    counts.refresh()
    sql.rows("ANALYZE feed_user, feed_post, feed_follow, engagement_like, engagement_view")
    return password


def _author(topic: str) -> User:
    if topic == "you":
        return User(username=USERNAME, display_name="Demo account", bio="Yours to try things with.")
    return User(
        username=f"demo_{topic}",
        display_name=f"Demo {topic.title()}",
        bio=f"A demo account. Its topic: {topic}.",
        password=make_password(None),
    )


def _reader(number: int) -> User:
    return User(
        username=f"demo_reader_{number}",
        display_name=f"Demo reader {number}",
        password=make_password(None),
    )


def _draft(entry: dict[str, Any], author: User, now: datetime, chance: random.Random) -> Draft:
    hours = entry.get("hours") or 0.3 + WEEK_HOURS * chance.random() ** 1.5
    post = Post(
        author=author,
        title=entry.get("title", ""),
        body=entry.get("body", ""),
        created_at=now - timedelta(hours=hours),
    )
    if entry.get("viral"):
        return Draft(post, int(READERS * VIRAL_SHARE), viral=True)
    # Most posts get a handful and a few get many. A new one has not had its share yet.
    appeal = min(chance.lognormvariate(2.6, 1.1), READERS / 6)
    return Draft(post, int(appeal * hours / (hours + 2)), viral=False)


def _follow(you: User, authors: list[User], accounts: list[User], chance: random.Random) -> None:
    weights = [1 / rank for rank in range(len(authors), 0, -1)]
    pairs = {(you.pk, author.pk) for author in authors[1::2]}
    for account in accounts:
        if account != you:
            chosen = chance.choices(authors, weights, k=chance.randint(0, 4))
            pairs |= {(account.pk, author.pk) for author in chosen if author != account}
    Follow.objects.bulk_create(Follow(follower_id=one, followed_id=other) for one, other in pairs)


def _engage(
    you: User, drafts: list[Draft], accounts: list[User], now: datetime, chance: random.Random
) -> None:
    likes: list[tuple[datetime, int, int]] = []
    views: list[tuple[datetime, int, UUID, bool]] = []
    for draft in drafts:
        post = draft.post
        others = [account for account in accounts if account not in (post.author, you)]
        audience = chance.sample(others, min(len(others), 3 * draft.likes + 2))
        if post.author != you and not draft.viral and chance.random() < 0.2:
            audience.insert(0, you)
        for place, account in enumerate(audience):
            at = _moment(draft, now, chance)
            views.append((at, post.pk, account.viewer_key, True))
            if place < draft.likes:
                likes.append((at, post.pk, account.pk))
        for guest in range(int((draft.likes + 2) * chance.uniform(3, 7))):
            key = viewers.hashed(viewers.Kind.GUEST, f"demo {post.pk} {guest}")
            views.append((_moment(draft, now, chance), post.pk, key, False))
    # Likers are listed by id, so the ids must follow the times.
    _copy("engagement_like (created_at, post_id, user_id)", sorted(likes))
    _copy(
        "engagement_view (day, created_at, post_id, viewer, signed_in)",
        ((view[0].date(), *view) for view in views),
    )


def _moment(draft: Draft, now: datetime, chance: random.Random) -> datetime:
    """When a reader came by: mostly soon after the post, but ever faster for the viral one."""
    share = chance.betavariate(3, 1.1) if draft.viral else chance.betavariate(0.8, 2.2)
    return draft.post.created_at + (now - draft.post.created_at) * share


def _copy(target: str, rows: Iterable[tuple[Any, ...]]) -> None:
    with connection.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
