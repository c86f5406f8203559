"""Who saw a post, as a key that says nothing about them.

An account's key is a random (version 4) UUID. Every other kind is a hash in a version 8 UUID whose
first byte names the kind, so no two kinds can collide.
"""

import enum
import functools
import hashlib
import secrets
from datetime import date, datetime
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from engagement.models import DailySalt


class Kind(enum.IntEnum):
    GUEST = 1
    RELAYED = 2
    IMPORTED = 3
    VOUCHED = 4


class Viewer(NamedTuple):
    key: UUID
    user_id: int | None = None
    vouched: bool = False  # Their views are stored as signed in, though they have no account.


def account(*, user_id: int, key: UUID) -> Viewer:
    return Viewer(key, user_id)


def guest(*, network: str, agent: str, now: datetime) -> Viewer:
    """A signed-out reader. An address makes at most 256 of them a day, whatever its agents."""
    salt = _salt(now.date())
    bucket = hashlib.blake2b(agent.encode(), key=salt, digest_size=1).hexdigest()
    return Viewer(hashed(Kind.GUEST, f"{network} {bucket}", salt))


def relayed(*, name: str, now: datetime) -> Viewer:
    """A reader whom a trusted backend knows by this name."""
    return Viewer(hashed(Kind.RELAYED, name, _salt(now.date())))


def vouched(*, name: str, day: date, salt: str) -> Viewer:
    """A reader whom a source's backend knows by this name.

    The salt is the source's own and outlasts the day, so a view that is sent again is recognised.
    """
    return Viewer(hashed(Kind.VOUCHED, f"{day} {name}", salt.encode()), vouched=True)


def hashed(kind: Kind, name: str, salt: bytes = b"") -> UUID:
    key = bytearray(hashlib.blake2b(name.encode(), key=salt, digest_size=16).digest())
    key[0] = kind
    key[6] = 0x80 | key[6] & 0x0F
    return UUID(bytes=bytes(key))


@functools.lru_cache(maxsize=1)
def _salt(day: date) -> bytes:
    row, _ = DailySalt.objects.get_or_create(day=day, defaults={"salt": secrets.token_bytes(32)})
    return bytes(row.salt)


def forget_old_salts() -> None:
    """After this, nobody can tell which address or name made an earlier day's views."""
    DailySalt.objects.filter(day__lt=timezone.now().date()).delete()
    _salt.cache_clear()
