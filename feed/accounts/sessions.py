"""Django's database sessions and model backend, with the two reads of every page prepared.

Nothing is cached, so signing out, a new password and a suspension all hold from the next request.
"""

from typing import Any

from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY
from django.contrib.auth.backends import ModelBackend
from django.contrib.sessions.backends import db

from engagement.storage import sql
from feed.accounts import accounts
from feed.models import User

SESSION = (
    "SELECT session_data FROM django_session WHERE session_key = %(key)s AND expire_date > now()"
)


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        # Postgres refuses a null character, and a cookie can spell one.
        if self.session_key and self.session_key.isalnum():
            for (data,) in sql.prepared(SESSION, {"key": self.session_key}):
                session = self.decode(data)
                # Django stores the backend's import path, and signs the reader out if it moves.
                if BACKEND_SESSION_KEY in session:
                    [session[BACKEND_SESSION_KEY]] = settings.AUTHENTICATION_BACKENDS
                return session
        self._session_key = None
        return {}


class Backend(ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        return accounts.get(user_id)
