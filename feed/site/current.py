"""The site's settings and pins, of which each process keeps a copy.

Redis holds a random stamp, and every change deletes it. A process compares stamps every
CHECK_SECONDS, and reads Postgres only if they differ or Redis is down.
"""

import secrets
import time
from contextlib import suppress
from typing import Any, NamedTuple

from django import db
from django.db import transaction

from engagement.storage import redis
from feed.site.models import ONLY_ID, Pin, Site

CHECK_SECONDS = 2
# Bounds the wait for a change that did not reach Redis, such as one made in SQL.
STAMP_SECONDS = 300

_STAMP = redis.Script("""
redis.call('SET', KEYS[1], ARGV[1], 'NX', 'EX', ARGV[2])
return redis.call('GET', KEYS[1])
""")
_DELETE_STAMP = redis.Script("return redis.call('DEL', KEYS[1])")


class Copy(NamedTuple):
    site: Site
    pinned_ids: tuple[int, ...] = ()
    stamp: bytes | None = None
    check_at: float = 0.0


_copy = Copy(Site(pk=ONLY_ID))


def site() -> Site:
    """The settings as they were at most CHECK_SECONDS ago. Threads share it, so only read it."""
    return _checked().site


def pinned_ids() -> tuple[int, ...]:
    """The latest pin first, as old as `site`. It says nothing about who may see these posts."""
    return _checked().pinned_ids


def last_known() -> Site:
    """For an answer that must not wait for Postgres or Redis."""
    return _copy.site


def stored() -> Site:
    """The settings as they are now, for one query. Decisions about access use this."""
    return Site.objects.select_related("logo").filter(pk=ONLY_ID).first() or Site(pk=ONLY_ID)


def change(**fields: Any) -> None:
    """Save these fields, and leave the others as they are."""
    Site.objects.update_or_create(pk=ONLY_ID, defaults=fields)
    announce()


def announce() -> None:
    """Have every process read the settings and pins again, once this transaction commits."""
    _expire_copy()
    transaction.on_commit(_delete_stamp)


def _checked() -> Copy:
    global _copy
    copy, now = _copy, time.monotonic()
    if now < copy.check_at:
        return copy
    # The stamp is read first, so a change that commits during the queries is not missed.
    stamp = _stamp()
    if not stamp or stamp != copy.stamp:
        # A page that needs no database for itself is still served without one.
        with suppress(db.OperationalError, db.InterfaceError):
            pins = Pin.objects.order_by("-pk").values_list("post_id", flat=True)
            copy = Copy(stored(), tuple(pins), stamp)
    _copy = copy = copy._replace(check_at=now + CHECK_SECONDS)
    return copy


def _stamp() -> bytes | None:
    try:
        return _STAMP([redis.prefix("site")], secrets.token_hex(8), STAMP_SECONDS)
    except redis.RedisUnavailable:
        return None


def _delete_stamp() -> None:
    with suppress(redis.RedisUnavailable):
        _DELETE_STAMP([redis.prefix("site")])
    _expire_copy()


def _expire_copy() -> None:
    global _copy
    _copy = _copy._replace(stamp=None, check_at=0.0)
