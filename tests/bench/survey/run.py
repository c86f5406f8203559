"""One survey of one site: its timings, its connection, and the accounts that it makes."""

import secrets
import time
from collections import defaultdict
from contextlib import contextmanager
from http.client import HTTPConnection

from tests.bench.site import BACKEND, add_sessions, add_tokens, session_key, token
from tests.bench.survey.client import Client
from tests.stack import Response, wait_for

TIMES = 31
FEW_TIMES = 5  # For what hashes a password, encodes an image or writes an archive.
IDLE_SECONDS = 1

NEW_ACCOUNTS = """
INSERT INTO feed_user (username, password, is_superuser, is_staff)
SELECT unnest(%s::text[]), '!', false, %s RETURNING id, username
"""
DELETE_ACCOUNTS = """
from feed import deletion
from feed.models import User
for user in User.objects.filter(username__in={names}, deleted_at=None):
    deletion.delete_account(user_id=user.pk)
while User.objects.exclude(deleted_at=None).exists():
    deletion.purge()
"""
END_SESSIONS = "DELETE FROM django_session WHERE session_key = ANY(%s)"


class Run:
    def __init__(self, site):
        self.site = site
        self.seconds = defaultdict(list)
        self._names, self._sessions = [], []
        self._connection = HTTPConnection("127.0.0.1", site.port, timeout=120)
        self._used_at = 0

    def close(self):
        """Delete the run's accounts, and with them their posts, likes, follows and reports."""
        self._connection.close()
        self.python(DELETE_ACCOUNTS.format(names=self._names))
        self.site.db.execute(END_SESSIONS, [self._sessions])
        self.settle()

    @contextmanager
    def timing(self, label):
        began = time.perf_counter()
        yield
        self.seconds[label].append(time.perf_counter() - began)

    def exchange(self, label, method, path, body, headers):
        if time.monotonic() - self._used_at > IDLE_SECONDS:  # The server may have hung up.
            self._connection.close()
            self._connection.connect()
        with self.timing(label):
            self._connection.request(method, path, body, headers)
            response = self._connection.getresponse()
            content = response.read()
        self._used_at = time.monotonic()
        return Response(response.status, response.headers, content)

    def new_name(self):
        """A username that no earlier run has used. Its account is deleted when the run ends."""
        self._names.append(f"survey{secrets.token_hex(6)}")
        return self._names[-1]

    def new_members(self, count, *, staff=False):
        """Clients of new accounts, to which the limits on newcomers do not apply."""
        names = [self.new_name() for _ in range(count)]
        made = dict(self.site.db.execute(NEW_ACCOUNTS, [names, staff]).fetchall())
        add_tokens(self.site.db, [(account, token(account), False) for account in made])
        add_sessions(self.site.db, BACKEND, made)
        self._sessions += map(session_key, made)
        return [Client(self, account, name) for account, name in made.items()]

    def readers(self, count):
        """Clients of the accounts from 2 on, which have written more on a larger site."""
        return [Client(self, n, f"reader{n}") for n in range(2, 2 + count)]

    def has(self, rows, *parameters):
        """Whether there are such rows. Some buttons redirect whether or not they did anything."""
        return self.site.value(f"SELECT EXISTS (SELECT FROM {rows})", *parameters)

    def python(self, code):
        self.site.manage("shell", "--command", code, timeout=300)

    def settle(self):
        wait_for(lambda: not self.has("ranking_queuedpost"), 120, "the new posts' vectors")
        self.site.settle()
