"""Django's database sessions and model backend, with the two reads of every page prepared.

Nothing is cached, so signing out, a new password and a suspension all hold from the next request.
"""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.sessions.backends import db

from engagement import sql
from feed import accounts
from feed.models import User

SESSION = (
    "SELECT session_data FROM django_session WHERE session_key = %(key)s AND expire_date > now()"
)


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        # Postgres refuses a null character, and a cookie can spell one.
        if self.session_key and self.session_key.isalnum():
            for (data,) in sql.prepared(SESSION, {"key": self.session_key}):
                return self.decode(data)
        self._session_key = None
        return {}


class Backend(ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        return accounts.get(user_id)
