"""A small community with a week of history, for trying the site out."""

import random
import secrets
import tomllib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from importlib import resources
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.db import connection, transaction
from django.utils import timezone

from engagement import counts, viewers
from engagement.storage import sql
from feed import signals
from feed.demo import emblems, scenes
from feed.images import avatars, files
from feed.images.models import Image
from feed.models import Follow, Mute, Post, RetiredName, User
from feed.moderation.actions import ACTIONS
from feed.moderation.models import Decision
from feed.notifications import decisions, delivery
from feed.posts import posts, rendering

USERNAME = "demo"
MUTED = "deals"
READERS = 1500
WEEK_HOURS = 7 * 24
VIRAL_SHARE = 0.85  # Of all accounts, who like the viral post.


class SiteNotEmpty(Exception):
    """The site has accounts, so it is somebody's."""


class Draft(NamedTuple):
    post: Post
    likes: int
    viral: bool
    entry: dict[str, Any]


def create() -> str:
    """Fill an empty site, all at once or not at all. Returns the password of `USERNAME`."""
    topics = tomllib.loads(resources.files(__package__).joinpath("posts.toml").read_text("utf-8"))
    # The same community every time. Only the password is a secret.
    chance = random.Random(1)
    password = secrets.token_urlsafe(12)
    _require_empty()
    pictures = _pictures(topics)
    now = timezone.now()
    with transaction.atomic():
        sql.lock("demo")
        _require_empty()
        files.claim([picture.stem for picture in pictures.values()])
        authors = {topic: _author(topic) for topic in topics}
        you = authors["you"]
        you.set_password(password)
        accounts = [*authors.values(), *map(_reader, range(1, READERS + 1))]
        for account in accounts:
            account.created_at = now - timedelta(days=chance.uniform(30, 400))
        User.objects.bulk_create(accounts)
        for topic, author in authors.items():
            pictures[topic].owner, pictures[topic].created_at = author, author.created_at
            avatars.install(pictures[topic])
        muted = authors[MUTED]
        Mute.objects.create(user=you, target=muted, kind=Mute.Kind.MUTE)

        drafts = [
            _draft(entry, authors[topic], now, chance)
            for topic, entries in topics.items()
            for entry in entries
        ]
        drafts.sort(key=lambda draft: draft.post.created_at)
        replies: list[Draft] = []
        for draft in drafts:
            _publish(draft, pictures)
            replies += _converse(draft, authors, now, chance)
        _follow(you, [each for each in authors.values() if each != muted], accounts, chance)
        _engage(you, drafts + replies, accounts, now, chance)
    counts.refresh()
    delivery.deliver()
    sql.rows("ANALYZE feed_user, feed_post, feed_follow, engagement_like, engagement_view")
    return password


def _require_empty() -> None:
    if User.objects.exists() or RetiredName.objects.exists():
        raise SiteNotEmpty


def _pictures(topics: Iterable[str]) -> dict[str, Image]:
    """By scene, and by topic for the avatars. Their files are stored, and their rows not yet."""
    with ThreadPoolExecutor(2) as pool:
        drawn = {name: pool.submit(scenes.draw, name) for name in scenes.SCENES}
        drawn |= {topic: pool.submit(emblems.draw, topic) for topic in topics}
        return {name: files.write(picture.result()) for name, picture in drawn.items()}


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
        format=entry.get("format", Post.Format.PLAIN),
        has_images="images" in entry,
        created_at=now - timedelta(hours=hours),
    )
    if entry.get("viral"):
        return Draft(post, int(READERS * VIRAL_SHARE), True, entry)
    # Most posts get a handful and a few get many. A new one has not had its share yet.
    appeal = min(chance.lognormvariate(2.6, 1.1), READERS / 6)
    return Draft(post, int(appeal * hours / (hours + 2)), False, entry)


def _publish(draft: Draft, pictures: dict[str, Image]) -> None:
    """What `posts.create` does, but with a date in the past."""
    post = draft.post
    post.html, post.excerpt_html, post.tags, mentioned = rendering.render(
        title=post.title, body=post.body, format=post.format, author_id=post.author_id
    )
    post.save()
    for position, (name, alt) in enumerate(draft.entry.get("images", {}).items()):
        image = pictures[name]
        image.owner, image.post, image.created_at = post.author, post, post.created_at
        image.position, image.alt = position, alt
        image.save()
    signals.post_written.send(Post, post=post, created=True, mentioned=mentioned)


def _converse(
    root: Draft, authors: dict[str, User], now: datetime, chance: random.Random
) -> Iterator[Draft]:
    """Publish a post's replies, and yield those that stay."""
    above, at = [root.post], root.post.created_at
    for entry in root.entry.get("replies", []):
        del above[entry.get("depth", 1) :]
        at += (now - at) * chance.uniform(0.03, 0.2)
        post = Post(
            author=authors[entry["by"]],
            body=entry["body"],
            format=Post.Format.MARKDOWN,
            parent_id=above[-1].pk,
            created_at=at,
        )
        above.append(post)
        draft = Draft(post, chance.randint(0, 2 + int(root.likes**0.5)), False, entry)
        _publish(draft, {})
        if entry.get("deleted"):
            posts.delete_many([post.pk])
        else:
            yield draft
    if root.entry.get("locked"):
        Post.objects.filter(pk=root.post.pk).update(locked_at=at + (now - at) / 10)
        notice = ACTIONS[Decision.Kind.LOCK].notice
        decisions.notify([(root.post.author_id, root.post.pk)], summary=notice)


def _follow(you: User, authors: list[User], accounts: list[User], chance: random.Random) -> None:
    weights = [1 / rank for rank in range(len(authors), 0, -1)]
    pairs = {(you.pk, author.pk) for author in authors[1::2]}
    for account in accounts:
        if account != you:
            chosen = chance.choices(authors, weights, k=chance.randint(0, 4))
            pairs |= {(account.pk, author.pk) for author in chosen if author != account}
    joined, now = {account.pk: account.created_at for account in accounts}, timezone.now()
    follows = [Follow(follower_id=one, followed_id=other) for one, other in sorted(pairs)]
    for follow in follows:
        since = max(joined[follow.follower_id], joined[follow.followed_id])
        follow.created_at = since + (now - since) * chance.random()
    Follow.objects.bulk_create(follows)
    for follower_id in sorted(one for one, other in pairs if other == you.pk):
        signals.followed.send(Follow, follower_id=follower_id, followed_id=you.pk)


def _engage(
    you: User, drafts: list[Draft], accounts: list[User], now: datetime, chance: random.Random
) -> None:
    likes: list[tuple[datetime, int, int, bool | None]] = []
    views: list[tuple[datetime, int, UUID, bool]] = []
    for draft in drafts:
        post = draft.post
        # A few lines of likes leave room for the other kinds of notification.
        notifies = post.author == you and draft.entry.get("hours", WEEK_HOURS) < 48
        others = [each for each in accounts if each is not post.author and each is not you]
        audience = chance.sample(others, min(len(others), 3 * draft.likes + 2))
        if post.author != you and not draft.viral and chance.random() < 0.2:
            audience.insert(0, you)
        for place, account in enumerate(audience):
            at = _moment(draft, now, chance)
            views.append((at, post.pk, account.viewer_key, True))
            if place < draft.likes:
                likes.append((at, post.pk, account.pk, None if notifies else True))
        for guest in range(int((draft.likes + 2) * chance.uniform(3, 7))):
            key = viewers.hashed(viewers.Kind.GUEST, f"demo {post.pk} {guest}")
            views.append((_moment(draft, now, chance), post.pk, key, False))
    # Likers are listed by id, so the ids must follow the times.
    _copy("engagement_like (created_at, post_id, user_id, quiet)", sorted(likes))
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
