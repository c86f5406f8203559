"""The copy of the counts in Redis. Every function here may raise `RedisUnavailable`.

The scripts in lua/ make the order of arrival irrelevant: whichever of a like and a read of
Postgres gets here first, the like is counted once.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from engagement.ledger import Numbers, Reading
from engagement.storage import redis

# A count is shown until this long after its read began, which bounds the effect of any fault.
LIFETIME_MS = 20_000


class Cached(NamedTuple):
    likes: int  # Below zero for a moment if an unlike overtakes its like.
    views: int
    replies: int
    read_at: int


def _script(name: str) -> redis.Script:
    folder = Path(__file__).with_name("lua")
    return redis.Script((folder / "key.lua").read_text() + (folder / f"{name}.lua").read_text())


_read, _change, _store = _script("read"), _script("change"), _script("store")


def keys(post_ids: Iterable[int]) -> list[str]:
    prefix = redis.prefix("counts")
    return [f"{prefix}{post_id}" for post_id in post_ids]


def _run(script: redis.Script, post_ids: Iterable[int], *arguments: str | int) -> Any:
    """Each script is told of this process's last outage, and passes that on to all others."""
    since_outage = min(LIFETIME_MS, int(redis.seconds_since_outage() * 1000))
    outage_key = redis.prefix("outage")
    return script([outage_key, *keys(post_ids)], LIFETIME_MS, since_outage, *arguments)


def read(post_ids: Sequence[int]) -> dict[int, Cached]:
    """The posts that have a fresh count, in one round trip."""
    answers = zip(post_ids, _run(_read, post_ids), strict=True)
    return {post_id: Cached(*answer) for post_id, answer in answers if answer}


def change(
    *, post_id: int, transaction_id: str, likes: int, max_age_ms: int = LIFETIME_MS
) -> int | None:
    """Add a committed transaction's net change. Returns the likes, or None on a cache miss."""
    return _run(_change, [post_id], transaction_id, likes, max_age_ms)


def store(reading: Reading) -> dict[int, Numbers]:
    """Offer a live read. Returns the numbers to show, which may be newer than it."""
    numbers = (number for counts in reading.counts.values() for number in counts)
    answers = _run(_store, reading.counts, reading.snapshot, reading.server, reading.at, *numbers)
    return (
        dict(zip(reading.counts, map(tuple, answers), strict=True)) if answers else reading.counts
    )


def expire_all() -> None:
    """Show no count whose read began before now, as at the end of an outage."""
    _read([redis.prefix("outage")], LIFETIME_MS, 0)


def post_ids() -> set[int]:
    """Every post that has a key: those listed or changed in the last minute or less."""
    return {int(name) for name in redis.scan(redis.prefix("counts")) if name.isdecimal()}
