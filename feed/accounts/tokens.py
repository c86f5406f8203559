"""API tokens. They are long and random, so a fast hash protects them."""

import hashlib
import secrets
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, transaction

from engagement.likes import AccountInactive
from engagement.storage import microbatch
from feed.models import ApiToken, IdempotencyKey, User

MAX_OWN = 50


class Grant(NamedTuple):
    user: User
    service: bool


def issue(*, user_id: int, name: str = "", service: bool = False) -> str:
    """A new token. This is the only time that it can be read."""
    token = f"tf_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(
        user_id=user_id, digest=digest(token), hint=token[:8], name=name, service=service
    )
    return token


@transaction.atomic
def issue_own(*, user_id: int, name: str, key: str | None = None) -> str | None:
    """A token that a member asks for, up to MAX_OWN. None if a request with this key made one."""
    if not User.objects.select_for_update(no_key=True).filter(pk=user_id, is_active=True):
        raise AccountInactive
    if key and not IdempotencyKey.objects.get_or_create(user_id=user_id, key=f"token {key}")[1]:
        return None
    if ApiToken.objects.filter(user_id=user_id).count() >= MAX_OWN:
        raise ValidationError(f"You have {MAX_OWN} tokens. Revoke one first.")
    return issue(user_id=user_id, name=name)


def revoke(*, user_id: int, token_id: int) -> bool:
    return ApiToken.objects.filter(user_id=user_id, pk=token_id).delete()[0] > 0


# In the model's own order, which `from_db` relies on. Any other field loads on first use.
FIELDS = ("id", "is_superuser", "username", "is_staff", "is_active", "viewer_key")
FIND = f"""
SELECT service, {", ".join(f"account.{field}" for field in FIELDS)}
FROM feed_apitoken, LATERAL (SELECT * FROM feed_user WHERE id = user_id LIMIT 1) account
WHERE digest = decode(wanted.key, 'hex') AND is_active
"""
_find = microbatch.lookup(FIND, kind="text")


def find(token: str) -> Grant | None:
    """Whose token this is. Never cached: a revocation or suspension holds from the next request."""
    row = _find(digest(token).hex())
    return row and Grant(User.from_db(DEFAULT_DB_ALIAS, FIELDS, row[1:]), service=row[0])


def digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
