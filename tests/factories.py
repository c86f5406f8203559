"""Rows for tests. Likes and views go in as plain SQL would put them, past Redis."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.utils import timezone

from engagement.models import Like
from engagement.storage import sql
from feed.accounts import tokens
from feed.models import Post, User
from feed.sources import items as source_items
from feed.sources import keys, sources
from feed.sources import readers as source_readers

PASSWORD = "correct horse battery"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"

_numbers = itertools.count(1)


def user(username=None, **fields):
    username = username or f"reader{next(_numbers)}"
    return User.objects.create_user(username, password=PASSWORD, **fields)


def users(count, **fields):
    return User.objects.bulk_create(
        User(username=f"reader{next(_numbers)}", password="!", **fields) for _ in range(count)
    )


def post(author=None, **fields):
    fields.setdefault("body", f"Post number {next(_numbers)}")
    return Post.objects.create(author=author or user(), **fields)


def posts(count, author=None, **fields):
    author = author or user()
    return Post.objects.bulk_create(
        Post(author=author, body=f"Post number {next(_numbers)}", **fields) for _ in range(count)
    )


def likes(post, count, **fields):
    """Like the post from this many new accounts, and return them."""
    likers = readers(count, post.source_id) if post.unlisted else users(count)
    Like.objects.bulk_create(Like(user=liker, post=post, **fields) for liker in likers)
    return likers


def views(post, count, *, at=None, signed_in=False):
    at = at or timezone.now()
    sql.rows(
        "INSERT INTO engagement_view (post_id, viewer, day, created_at, signed_in)"
        " SELECT %(post)s, gen_random_uuid(), %(day)s, %(at)s, %(signed_in)s"
        " FROM generate_series(1, %(count)s)",
        {"post": post.pk, "day": at.date(), "at": at, "signed_in": signed_in, "count": count},
    )


def bearer(user, **options):
    """Headers that sign a request in as this account."""
    return {"Authorization": f"Bearer {tokens.issue(user_id=user.pk, **options)}"}


def source(name="shop", **settings):
    return sources.configure(name, **settings)[0]


def key(source="shop"):
    """Headers with a new key of this source, which is made if need be."""
    sources.configure(source)
    return {"Authorization": f"Bearer {keys.issue(source=source)}"}


def item(external_id=None, source="shop", **fields):
    """An item of this source, which is made if need be. `fields` are those of a `Post`."""
    sources.configure(source)
    external_id = external_id or f"item-{next(_numbers)}"
    found = Post.objects.filter(pk=source_items.ensure(source, [external_id])[external_id])
    if fields:
        found.update(**{"html": None, "given_tags": fields.get("tags", [])} | fields)
    return found.get()


def readers(count, source="shop"):
    return [reader(source=source) for _ in range(count)]


def reader(external_id=None, source="shop", **options):
    sources.configure(source)
    external_id = external_id or f"reader-{next(_numbers)}"
    return User.objects.get(pk=source_readers.ensure(source, [external_id], **options)[external_id])


def at_once(*calls):
    """Start each call at the same moment on a connection of its own, and return the results."""
    start = threading.Barrier(len(calls))

    def run(call):
        try:
            start.wait()
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))
