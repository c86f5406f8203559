"""Django's PostgreSQL backend, made cheap to check and quick to give up on a lost server."""

import select
import threading
import time
from typing import Any

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base, client

from config.stack import programs

# Longer than any connection to a healthy server takes, and shorter than its timeout.
SLOW_CONNECT_SECONDS = 1.5
SILENCE_MARGIN_SECONDS = 2


class TimeoutConnection(psycopg.Connection):
    """Times out on the client's side, since a frozen server cannot apply its own timeout."""

    seconds: float

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return psycopg.Connection.wait(self, gen, interval, timeout or self.seconds)
        except psycopg.errors._WaitTimeout:
            self.close()
            raise psycopg.OperationalError("Postgres did not answer in time") from None


class DatabaseClient(client.DatabaseClient):
    @classmethod
    def settings_to_cmd_args_env(cls, settings_dict: Any, parameters: Any) -> Any:
        (_, *arguments), env = super().settings_to_cmd_args_env(settings_dict, parameters)
        return [programs.postgres_client("psql"), *arguments], env


class DatabaseWrapper(base.DatabaseWrapper):
    client_class = DatabaseClient

    # Set by the web server. Jobs and commands may take as long as they need.
    statement_seconds: float | None = None

    _server_is_silent = False
    _probe = threading.Lock()

    def get_connection_params(self) -> dict[str, Any]:
        params = super().get_connection_params()
        # PgBouncer refuses `options`, and a SET would stay behind for its next client.
        if self.statement_seconds and not settings.PGBOUNCER:
            limit = f"-c statement_timeout={self.statement_seconds * 1000:.0f}"
            params["options"] = f"{limit} {params.get('options', '')}"
        return params

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.statement_seconds:
            return super().get_new_connection(conn_params)
        # While each attempt has to time out, one thread tries and the others fail at once.
        probing = DatabaseWrapper._server_is_silent
        if probing and not self._probe.acquire(blocking=False):
            raise psycopg.OperationalError("Postgres is not answering")
        began = time.monotonic()
        try:
            connection = super().get_new_connection(conn_params)
        except psycopg.OperationalError:
            DatabaseWrapper._server_is_silent = time.monotonic() - began > SLOW_CONNECT_SECONDS
            raise
        finally:
            if probing:
                self._probe.release()
        DatabaseWrapper._server_is_silent = False
        # Django offers no way to choose the class of its connections.
        connection.__class__ = TimeoutConnection
        connection.seconds = self.statement_seconds + SILENCE_MARGIN_SECONDS
        return connection

    def is_usable(self) -> bool:
        # CONN_HEALTH_CHECKS calls this on every request. A server that closes or dies leaves
        # something to read on the socket, so only then is `SELECT 1` worth sending.
        if self.connection is None or self.connection.closed:
            return False
        socket = select.poll()
        socket.register(self.connection.fileno(), select.POLLIN)
        return not socket.poll(0) or super().is_usable()
