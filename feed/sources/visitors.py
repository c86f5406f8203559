"""Who is reading another site's page. A browser is believed only as far as it can prove it."""

import hashlib
import re
import time
from typing import NamedTuple

import jwt

from feed.models import Source
from feed.sources import ids

MAX_TOKEN_SECONDS = 24 * 3600
CLOCK_SKEW_SECONDS = 60
GUEST_KEY = re.compile(r"[A-Za-z0-9_-]{20,100}")
# The secret signs nothing else, so there is no audience to check. The host's clock may be ahead.
CHECKS: jwt.types.Options = {"require": ["sub", "exp"], "verify_aud": False, "verify_iat": False}


class Visitor(NamedTuple):
    """A source's reader, who has an account only once they have done something."""

    source: str
    external_id: str
    is_guest: bool

    @property
    def pk(self) -> str:
        """Their name in the rate limits."""
        return f"{self.source} {self.external_id}"


class Unproven(Exception):
    """The credentials do not hold. The message tells the client why."""


def signed(source: Source, token: str) -> Visitor:
    """The reader whom the source's backend has named in a short-lived token."""
    if not source.secret:
        raise Unproven("This source has no signing secret yet.")
    try:
        claims = jwt.decode(token, source.secret, algorithms=["HS256"], options=CHECKS)
        seconds_left = float(claims["exp"]) - time.time()
    except (jwt.PyJWTError, RecursionError, OverflowError, TypeError) as error:
        raise Unproven(f"The reader's token is not valid: {error}") from None
    if seconds_left > MAX_TOKEN_SECONDS + CLOCK_SKEW_SECONDS:
        raise Unproven("The token's `exp` must be in seconds, and at most a day away.")
    if not ids.is_valid(claims["sub"]):
        raise Unproven(f"The token's `sub` must be {ids.RULE}.")
    return Visitor(source.name, claims["sub"], is_guest=False)


def guest(source: Source, key: str) -> Visitor:
    """The guest whose browser made this random key. Only its hash is stored."""
    if not GUEST_KEY.fullmatch(key):
        raise Unproven("A guest's key has 20 to 100 letters, digits, - or _.")
    return Visitor(source.name, f"guest:{hashlib.sha256(key.encode()).hexdigest()}", is_guest=True)
