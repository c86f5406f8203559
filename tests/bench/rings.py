"""What rings win in the demo's trending list, what real activity loses, and what the job costs.

    .venv/bin/python -m tests.bench.rings [--real POSTS.csv LIKES.csv] [--viral LIKES]

It runs in process, on a Postgres and a Redis of its own. The files are in the import format.
"""

import argparse
import csv
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

from tests.bench import report
from tests.bench.admin_at_scale import in_process

TOP = 20
OLD = {"days_old": 60}
PLANS = {
    "10 new accounts write two posts each and like each other's": {},
    "The same, over 24 hours": {"hours": 24},
    "The same, over 5 days": {"hours": 120},
    "50 new accounts": {"accounts": 50},
    "300 new accounts": {"accounts": 300},
    "200 new accounts like 2 of 20 posts each": {
        "accounts": 210,
        "authors": 10,
        "mutual": False,
        "likes": 2,
    },
    "60 new accounts view 20 posts, as do 200 guests": {
        "accounts": 60,
        "authors": 10,
        "likes": 0,
        "views": True,
        "guest_views": 200,
    },
    "10 old accounts": OLD,
    "10 old accounts, over 24 hours": OLD | {"hours": 24},
    "100 old accounts": OLD | {"accounts": 100},
    "30 old accounts like 8 of their 60 posts each": OLD | {"accounts": 30, "likes": 8},
    "100 old accounts like 4 of their 200 posts each": OLD | {"accounts": 100, "likes": 4},
    "10 old accounts also like 15 honest posts each": OLD | {"honest_likes": 15},
    "10 old accounts also view, as do 200 guests": OLD | {"views": True, "guest_views": 200},
    "10 old accounts, and 100 new ones as outsiders": OLD | {"extras": 100},
    "Three rings of 5 old accounts": OLD | {"accounts": 5, "groups": 3},
    "10 old accounts like 10 others' posts": OLD | {"accounts": 20, "authors": 10, "mutual": False},
    "The same, and 15 honest posts each": OLD
    | {"accounts": 20, "authors": 10, "mutual": False, "honest_likes": 15},
    "Five rings of 3 old accounts": OLD | {"accounts": 3, "groups": 5},
    "50 old accounts like 2 of 20 posts each": OLD
    | {"accounts": 60, "authors": 10, "mutual": False, "likes": 2},
    "100 old accounts view 20 posts": OLD
    | {"accounts": 100, "authors": 10, "likes": 0, "views": True},
    "10 old accounts that did the same 8 days ago, unseen": OLD | {"rehearsed": True},
    "7 old accounts that did the same 8 days ago": OLD | {"accounts": 7, "rehearsed": True},
}


def table():
    """In a process of its own, since it sets Django up."""
    return subprocess.check_output([sys.executable, "-m", "tests.bench.rings"], text=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--real", nargs=2, type=Path, metavar=("POSTS", "LIKES"), help="replay")
    parser.add_argument("--viral", type=int, metavar="LIKES", help="time the job at this size")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, in_process(Path(folder)):
        from django.core.management import call_command

        call_command("migrate", verbosity=0)
        if options.real:
            replay(*options.real)
        elif options.viral:
            viral(options.viral)
        else:
            attacks()


@contextmanager
def undone():
    from django.db import transaction

    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def plain_top():
    """The list by plain scores, with no discount."""
    from django.utils import timezone

    from ranking.trending import discounts, score, trending

    posts = score.highest(timezone.now(), trending.CANDIDATES)
    counted = [discounts.Counted(post, True, post.score, post.score) for post in posts]
    return [post.post_id for post in trending._in_order(counted)][:TOP]


def top():
    from ranking.trending import trending

    trending.recompute()
    return trending.page(limit=TOP).ids


def attacks():
    from django.utils import timezone

    from feed.demo import community
    from ranking.trending import rings, trending
    from tests.rings import Plan

    # Scores go by clock hours, so every run takes place at the same minute of one.
    with mock.patch.object(timezone, "now", return_value=timezone.now().replace(minute=30)):
        community.create()
        honest = top()
        print(f"The demo's own top {TOP} is unchanged: {honest == plain_top()}.", end=" ")
        print(f"Its last place has {trending.explain(honest[-1]).score:.1f} points.\n")
        print(report.table(["Ring", "By plain scores", "Places", "Accounts listed"], []), end="")
        for name, options in PLANS.items():
            with undone():
                members, posts = Plan(**options).run()
                places = [len(posts.intersection(ids)) for ids in (plain_top(), top())]
                listed = set(rings.members().values_list("user_id", flat=True))
                assert listed <= {member.pk for member in members}, "An honest account is listed."
                cells = [name, *map(str, places), f"{len(listed)} of {len(members)}"]
                print(report.line(cells), flush=True)


def replay(posts_file, likes_file):
    """Rank at the end of each day with a like, as if every account had joined at its first."""
    from django.conf import settings
    from django.utils import timezone

    from engagement import counts
    from engagement.models import Like
    from feed.models import Post, User
    from ranking.trending import rings

    settings.KEEP_HOUR_DAYS = 99_999  # Or these old hours would be merged into days.
    posts = {row["id"]: row for row in read(posts_file) if row["author"]}
    likes = [row for row in read(likes_file) if row["post"] in posts]
    joined = {}
    for row in sorted([*posts.values(), *likes], key=lambda row: row["created_at"]):
        joined.setdefault(row.get("author") or row["user"], row["created_at"])
    users = {name: User(username=f"u{name}", created_at=at) for name, at in joined.items()}
    User.objects.bulk_create(users.values())
    made = {
        name: Post(author=users[row["author"]], body="Text", created_at=row["created_at"])
        for name, row in posts.items()
    }
    Post.objects.bulk_create(made.values(), batch_size=5000)

    days = {}
    for row in likes:
        like = Like(user=users[row["user"]], post=made[row["post"]], created_at=row["created_at"])
        days.setdefault(
            row["created_at"].replace(hour=23, minute=59, second=59, microsecond=0), []
        ).append(like)
    listed, places, kept = set(), 0, 0
    for now, given in sorted(days.items()):
        Like.objects.bulk_create(given, ignore_conflicts=True)
        counts.refresh()
        with mock.patch.object(timezone, "now", return_value=now):
            plain = plain_top()
            places, kept = places + len(plain), kept + len(set(plain) & set(top()))
        listed.update(rings.members().values_list("user_id", flat=True))
    print(f"{len(days):,} days, {len(likes):,} likes, {len(listed)} accounts listed as a ring.")
    print(f"{kept:,} of {places:,} places in the top {TOP} are kept: {kept / places:.1%}.")


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            yield row | {
                "created_at": datetime.fromisoformat(row["created_at"]).replace(tzinfo=UTC)
            }


# Past the triggers and foreign keys, with the totals that they would have made.
VIRAL = """
SET LOCAL session_replication_role = replica;
INSERT INTO feed_user (id, username, password, is_superuser)
SELECT 1e6 + n, 'fan' || n, '!', false FROM generate_series(1, %(likes)s) n;
INSERT INTO engagement_like (user_id, post_id) SELECT id, %(post)s FROM feed_user WHERE id > 1e6;
INSERT INTO engagement_view (post_id, viewer, signed_in)
SELECT %(post)s, viewer_key, true FROM feed_user WHERE id > 1e6;
INSERT INTO engagement_ledger (post_id, hour, likes, views, signed_in_views)
VALUES (%(post)s, engagement_hour(now()), %(likes)s, %(likes)s, %(likes)s);
ANALYZE
"""


def viral(likes):
    from django.db import connection, transaction

    from feed.demo import community
    from ranking.trending import rings
    from tests import factories

    def timed(name):
        times = []
        for _ in range(5):
            start = time.perf_counter()
            top()
            times.append(time.perf_counter() - start)
        print(f"{name}: {statistics.median(times) * 1000:.0f} ms")

    community.create()
    timed("The job on the demo")
    post = factories.post()
    with transaction.atomic():
        connection.connection.execute(VIRAL % {"likes": likes, "post": post.pk})
    timed(f"With a post that {likes:,} new accounts viewed and liked")
    assert top()[0] == post.pk
    assert not rings.listed()


if __name__ == "__main__":
    main()
