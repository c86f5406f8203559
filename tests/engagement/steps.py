"""The halves of a like and of a publish, so that a test can put them in any order."""

from django_redis import get_redis_connection

from engagement import cache, likes
from engagement.storage import sql


def commit(user, post, *, liked=True):
    """Write the row. Returns the call that then tells Redis, or None if nothing changed."""
    statement = likes.ADD if liked else likes.REMOVE
    [(transaction_id,)] = sql.prepared(statement, {"user": user.pk, "post": post.pk})
    change = {"post_id": post.pk, "transaction_id": transaction_id, "likes": 1 if liked else -1}
    return transaction_id and (lambda: cache.change(**change))


def key(post):
    return cache.keys([post.pk])[0]


def shown(post):
    """The likes that Redis has for the post, or None."""
    cached = cache.read([post.pk])
    return cached[post.pk].likes if cached else None


def age(post, milliseconds):
    """Make it as if the key's read had begun this much earlier."""
    get_redis_connection().hincrby(key(post), "read_at", -milliseconds)
