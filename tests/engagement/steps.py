"""The steps of a like and of a publish, and ways to force the order that they run in."""

from django_redis import get_redis_connection

from engagement import cache, days, ledger, likes, rollup, visibility
from engagement.storage import sql
from tests import factories


def statement(user, post, *, liked=True):
    """The statement of one like or unlike, and its parameters."""
    parameters = {"users": [user.pk], "posts": [post.pk], "alone": True}
    return visibility.within(likes.ADD if liked else likes.REMOVE, None), parameters


def commit(user, post, *, liked=True):
    """Write the row. Returns the call that then tells Redis, or None if nothing changed."""
    [(*_, transaction_id)] = sql.prepared(*statement(user, post, liked=liked))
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


def elsewhere(pool, call):
    """Start a call on another connection."""
    return pool.submit(lambda: factories.at_once(call)[0])


def waiting():
    """How many sessions are waiting for a lock."""
    return len(sql.rows("SELECT 1 FROM pg_locks WHERE NOT granted"))


def compact():
    """What the refresh and the job that follows it do, to the end, once the site is quiet."""
    get_redis_connection().delete(rollup.wait_key())
    ledger.fold()
    days.merge(seconds=600)
    rollup.run(seconds=600)


def midnight(moment):
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


HISTORY = """
SELECT post_id, hour, sum(likes), sum(views), sum(signed_in_views)
FROM engagement_history('-infinity', 'infinity')
WHERE %(posts)s::bigint[] IS NULL OR post_id = ANY(%(posts)s::bigint[]) GROUP BY 1, 2
"""


def history(post_ids=None):
    """Likes, views and signed-in views by post and hour, without the empty hours."""
    return {row[:2]: row[2:] for row in sql.rows(HISTORY, {"posts": post_ids}) if any(row[2:])}
