"""Django's database sessions and model backend, with the two reads of every page prepared.

Nothing is cached, so signing out, a new password and a suspension all hold from the next request.
"""

from typing import Any

from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY
from django.contrib.auth.backends import AllowAllUsersModelBackend
from django.contrib.auth.hashers import make_password
from django.contrib.sessions.backends import db

from engagement.storage import microbatch
from feed.accounts import accounts
from feed.models import User

ACCOUNTS_AN_ADDRESS = 3
SESSION = """
SELECT session_data FROM django_session WHERE session_key = wanted.key AND expire_date > now()
"""
_find = microbatch.lookup(SESSION, kind="text")


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        # Postgres refuses a null character, and a cookie can spell one.
        if self.session_key and self.session_key.isalnum() and (row := _find(self.session_key)):
            session = self.decode(row[0])
            # Django stores the backend's import path, and signs the reader out if it moves.
            if BACKEND_SESSION_KEY in session:
                [session[BACKEND_SESSION_KEY]] = settings.AUTHENTICATION_BACKENDS
            return session
        self._session_key = None
        return {}


class Backend(AllowAllUsersModelBackend):
    """Takes a username or an address. It knows a suspended account, but gives it no session."""

    def authenticate(
        self, request: Any, username: str | None = None, password: str | None = None, **more: Any
    ) -> User | None:
        if not username or password is None:
            return None
        name = username.lstrip("@")
        tries = ACCOUNTS_AN_ADDRESS if "@" in name else 1
        found = list(accounts.known_as(name)[:tries])
        for user in found:
            if user.check_password(password):
                return user
        # A refusal takes as long whether the name has no account or several.
        for _ in range(tries - len(found)):
            make_password(password)
        return None

    def get_user(self, user_id: int) -> User | None:
        return accounts.get(user_id)
