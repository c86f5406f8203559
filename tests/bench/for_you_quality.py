"""How many of a member's likes of the next day are in the first ten of their For you.

    python -m tests.bench.for_you_quality POSTS.csv LIKES.csv [--no-model]

It replays the two files, which are in the import format, into a site of its own. At noon of each
day the site holds the last 60 days' posts with their likes so far, and runs its jobs. Then each
member with at least three of those likes is asked for, if they go on to like a post within a day.
"""

import argparse
import csv
import os
import tempfile
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import django
from django.core.management import call_command

from config.stack.redis import Redis
from tests import services
from tests.bench import report
from tests.services import throw_away_postgres

DAY = timedelta(days=1)
HELD = 60 * DAY
TOP = 10
MIN_LIKES = 3
# The main moments are this many days apart.
EVERY = 8
NO_AUTHOR = "(none)"


class Post(NamedTuple):
    id: int
    author: str
    title: str
    body: str
    at: datetime


class Like(NamedTuple):
    user: str
    post: Post
    at: datetime


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def read(options):
    with options.posts.open(encoding="utf-8") as file:
        posts = {
            row["id"]: Post(
                number,
                row["author"] or NO_AUTHOR,
                row["title"],
                row["body"],
                moment(row["created_at"]),
            )
            for number, row in enumerate(csv.DictReader(file), 1)
        }
    with options.likes.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["post"] in posts]
    likes = [Like(row["user"], posts[row["post"]], moment(row["created_at"])) for row in rows]
    return list(posts.values()), sorted(likes, key=lambda like: like.at)


class Replay:
    """The site, moved forward a day at a time. It needs Django to be set up."""

    def __init__(self, names, first):
        from feed.models import Source, User

        # Into the future, or the database would merge each hour into its day as soon as it came.
        self.shift = (datetime.now(UTC) - first + HELD + DAY).days * DAY
        source = Source.objects.create(name="replayed")
        accounts = User.objects.bulk_create(
            User(username=f"member{number}", source=source, external_id=name)
            for number, name in enumerate(names)
        )
        self.ids = {account.external_id: account.pk for account in accounts}
        self.posts, self.likes = set(), set()

    def clock(self, now):
        return mock.patch("django.utils.timezone.now", return_value=now + self.shift)

    def hold(self, posts, likes):
        from engagement import ledger, models
        from engagement.storage import sql
        from feed.models import Post as Row
        from ranking import tasks, top
        from ranking.search import indexing

        gone = sql.array(post.id for post in self.posts.difference(posts))
        sql.rows("DELETE FROM feed_post WHERE id = ANY(%(posts)s::bigint[])", {"posts": gone})
        Row.objects.bulk_create(
            Row(
                id=pk,
                author_id=self.ids[author],
                title=title,
                body=body,
                created_at=at + self.shift,
            )
            for pk, author, title, body, at in posts
            if (pk, author, title, body, at) not in self.posts
        )
        models.Like.objects.bulk_create(
            models.Like(user_id=self.ids[user], post_id=post.id, created_at=at + self.shift)
            for user, post, at in likes
            if (user, post, at) not in self.likes
        )
        if not self.posts:
            sql.rows("ANALYZE")
        self.posts, self.likes = set(posts), set(likes)
        ledger.fold()
        indexing.work(3600)
        top.update(3600)
        tasks.trend()

    def for_you(self, name):
        from feed.posts import lists

        return lists.for_you(reader_id=self.ids[name], paging=lists.Paging(limit=TOP)).order.ids


def rivals(posts, likes, now):
    """The same order for every reader, by name."""
    counts = Counter(like.post for like in likes)

    def hacker_news(post):
        return (counts[post] + 1) / ((now - post.at) / timedelta(hours=1) + 2) ** 1.8

    return {
        "Hacker News": sorted(posts, key=hacker_news, reverse=True),
        "Latest": sorted(posts, key=lambda post: post.at, reverse=True),
    }


def judge(site, all_posts, all_likes, now):
    """How many likes the next day has, and how many of them each order finds."""
    posts = [post for post in all_posts if now - HELD < post.at <= now]
    likes = [like for like in all_likes if now - HELD < like.post.at <= now]
    past = [like for like in likes if like.at <= now]
    liked, coming = defaultdict(set), defaultdict(set)
    for like in past:
        liked[like.user].add(like.post)
    for user, post, at in likes:
        if now < at <= now + DAY and len(liked[user]) >= MIN_LIKES and post.author != user:
            coming[user].add(post.id)

    site.hold(posts, past)
    found, orders = Counter(), rivals(posts, past, now)
    for user, wanted in coming.items():
        found["Likes"] += len(wanted)
        found["For you"] += len(wanted.intersection(site.for_you(user)))
        for name, order in orders.items():
            others = [post.id for post in order if post.author != user and post not in liked[user]]
            found[name] += len(wanted.intersection(others[:TOP]))
    return found


def table(options):
    posts, likes = read(options)
    names = {post.author for post in posts} | {like.user for like in likes}
    site, sums = Replay(sorted(names), options.first), defaultdict(Counter)
    for day in range((likes[-1].at - options.first).days):
        now = options.first + day * DAY
        tuned, main = now < options.tuned_until, day % EVERY == 0
        if tuned and not main:
            continue
        if tuned:
            groups = ["Every 8th day", "Of those, tuned on"]
        else:
            groups = ["Every 8th day", "Of those, held out"] if main else ["Other held-out days"]
        with site.clock(now):
            found = judge(site, posts, likes, now)
        for group in groups:
            sums[group].update(found, Moments=1)
    orders = ["For you", "Hacker News", "Latest"]
    rows = [
        [group, one["Moments"], f"{one['Likes']:,}"]
        + [f"{one[order] / max(one['Likes'], 1):.1%}" for order in orders]
        for group, one in sorted(sums.items(), key=lambda pair: pair[0].startswith("Other"))
    ]
    return report.table(["Days", "Moments", "Likes", *orders], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("posts", type=Path)
    parser.add_argument("likes", type=Path)
    parser.add_argument("--first", type=moment, default="2016-01-05T12:00", help="in UTC")
    parser.add_argument("--tuned-until", type=moment, default="2016-05-28T12:00")
    parser.add_argument("--no-model", action="store_true", help="as a site that has no vectors")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="tallyfeed-bench-") as scratch:
        folder = Path(scratch)
        with throw_away_postgres(folder) as postgres, Redis(folder) as redis:
            environment = services.without_site_settings(os.environ) | {
                "DJANGO_SETTINGS_MODULE": "config.settings",
                "DATABASE_URL": postgres.url,
                "REDIS_URL": redis.url,
                "TALLYFEED_DATA_DIR": scratch,
                "TALLYFEED_MODEL_DIR": str(services.model_dir()),
            }
            if options.no_model:
                environment["TALLYFEED_SEARCH_MODEL"] = str(folder / "absent")
            with mock.patch.dict(os.environ, environment, clear=True):
                django.setup()
                call_command("migrate", verbosity=0)
                from ranking.search import download

                if not options.no_model:
                    download.run()
                print(table(options), end="")


if __name__ == "__main__":
    main()
