"""Runs Lua scripts on the cache's Redis, and fails fast while it is down."""

import functools
import hashlib
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import hiredis
from django.core.cache import cache
from django_redis import get_redis_connection
from redis.exceptions import NoScriptError, RedisError
from redis.sentinel import SentinelManagedConnection

logger = logging.getLogger(__name__)

# A frozen server costs a whole timeout per call, so after a failure no thread calls for this long.
BACK_OFF_SECONDS = 3
ASK_SENTINEL_SECONDS = 1
# Whoever makes no call for this long may have missed a restart or an outage.
IDLE_SECONDS = 1


class RedisUnavailable(Exception):
    """The call may or may not have run."""


class _Client(threading.local):
    """This thread's own connection. Borrowing from the pool costs more than the round trip."""

    # These are set on the class, so what one thread finds out holds for all.
    retry_at = 0.0
    primary: tuple[str, int] | None = None  # Only behind Sentinel.
    ask_sentinel_at = 0.0
    last_call_at = 0.0
    busy_since = 0.0  # The first call after the process was last idle.

    connected_after = None  # The `retry_at` that this thread last connected under.
    used_at = 0.0

    @functools.cached_property
    def connection(self) -> Any:
        pool = get_redis_connection().connection_pool
        return pool.connection_class(**pool.connection_kwargs)

    def call(self, *command: Any) -> Any:
        self.follow_sentinel()
        idle_since, self.used_at = self.used_at, time.monotonic()
        if self.used_at > _Client.last_call_at + IDLE_SECONDS:
            _Client.busy_since = self.used_at
        _Client.last_call_at = self.used_at
        if self.used_at < _Client.retry_at:
            raise RedisUnavailable
        packed = hiredis.pack_command(command)
        try:
            # A connection from before the last failure is probably dead, or leads to a former
            # master, and finding that out would start another back-off.
            if self.connected_after != _Client.retry_at or (
                self.used_at > idle_since + IDLE_SECONDS and self._was_closed()
            ):
                self.connection.disconnect()
                self.connection.connect()
                self.connected_after = _Client.retry_at
                if not _Client.primary and isinstance(self.connection, SentinelManagedConnection):
                    _Client.primary = self.connection.host, self.connection.port
            self.connection.send_packed_command([packed], check_health=False)
            return self.connection.read_response()
        except NoScriptError:
            raise
        except (RedisError, OSError) as error:
            _Client.retry_at = time.monotonic() + BACK_OFF_SECONDS
            self.connection.disconnect()
            logger.warning("Redis failed (%s); carrying on without it.", type(error).__name__)
            raise RedisUnavailable from error

    def follow_sentinel(self) -> None:
        """Leave a primary that was replaced. It may go on answering, so no call need fail."""
        if not _Client.primary or time.monotonic() < max(_Client.ask_sentinel_at, _Client.retry_at):
            return
        _Client.ask_sentinel_at = time.monotonic() + ASK_SENTINEL_SECONDS
        try:
            primary = self.connection.connection_pool.get_master_address()
        except RedisError:
            _Client.ask_sentinel_at = time.monotonic() + BACK_OFF_SECONDS
            return
        if primary != _Client.primary:
            # The new one has missed changes, so this counts as an outage that has just ended.
            _Client.primary, _Client.retry_at = primary, time.monotonic()

    def _was_closed(self) -> bool:
        """Whether the server hung up while this thread was idle, as one that restarts does."""
        try:
            return self.connection.can_read()
        except RedisError:
            return True


_client = _Client()


class Script:
    """A script that runs in one round trip and is never retried, or raises `RedisUnavailable`."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.digest = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()

    def __call__(self, keys: Sequence[str], *arguments: str | int) -> Any:
        try:
            return _client.call("EVALSHA", self.digest, len(keys), *keys, *arguments)
        except NoScriptError:
            return _client.call("EVAL", self.source, len(keys), *keys, *arguments)


@functools.cache
def prefix(name: str) -> str:
    """The prefix for keys of this kind, within the cache's own namespace."""
    return str(cache.make_key(f"{name}:"))


def scan(key_prefix: str) -> Iterator[str]:
    """What follows the prefix in each key that has it. A key may come up twice."""
    cursor = 0
    while True:
        position, keys = _client.call("SCAN", cursor, "MATCH", f"{key_prefix}*", "COUNT", 1000)
        yield from (key.decode().removeprefix(key_prefix) for key in keys)
        if not (cursor := int(position)):
            return


def answers() -> bool:
    try:
        return bool(_client.call("PING"))
    except RedisUnavailable:
        return False


def seconds_since_outage() -> float:
    """Since this process's last failure or failover, plus the time that others need to recover."""
    _client.follow_sentinel()
    return max(time.monotonic() - _Client.retry_at - BACK_OFF_SECONDS, 0)


def seconds_since_idle() -> float:
    """For how long this process has called Redis often enough to notice an outage."""
    now = time.monotonic()
    return 0 if now > _Client.last_call_at + IDLE_SECONDS else now - _Client.busy_since
