"""A source's keys. They are no account's tokens, so nothing outside `sources/` accepts one."""

import secrets

from engagement.storage import microbatch
from feed.accounts import tokens
from feed.sources.models import Key

PREFIX = "tfs_"


def issue(*, source: str, name: str = "") -> str:
    """A new key. This is the only time that it can be read."""
    key = f"{PREFIX}{secrets.token_urlsafe(32)}"
    Key.objects.create(source_id=source, digest=tokens.digest(key), hint=key[:8], name=name)
    return key


def revoke(*, source: str, key_id: int) -> bool:
    return Key.objects.filter(source_id=source, pk=key_id).delete()[0] > 0


FIND = "SELECT source_id FROM sources_key WHERE digest = decode(wanted.key, 'hex')"
_find = microbatch.lookup(FIND, kind="text")


def find(key: str) -> str | None:
    """The name of the key's source. Never cached: a revocation holds from the next request."""
    row = _find(tokens.digest(key).hex())
    return row and row[0]
