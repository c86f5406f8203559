"""Backs the database up to one file, and restores it. Redis holds nothing that needs a backup."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection
from psycopg.conninfo import make_conninfo

from config.stack import StackError, programs, up
from config.stack.postgres import Postgres

# A running site holds locks, and may make this the victim of a deadlock. It goes first in the end.
EMPTY_THE_DATABASE = b"""
BEGIN;
SET LOCAL client_min_messages = error;
DO $$ BEGIN
    LOOP
        BEGIN
            DROP SCHEMA IF EXISTS public CASCADE;
            EXIT;
        EXCEPTION WHEN deadlock_detected THEN NULL;
        END;
    END LOOP;
END $$;
CREATE SCHEMA public;
"""


@contextmanager
def database_running(*, create: bool) -> Iterator[None]:
    """Run the embedded Postgres for the block, if it is in use and the site is stopped."""
    server = Postgres(settings.DATA_DIR)
    with ExitStack() as started:
        if not os.environ.get("DATABASE_URL") and not server.is_listening():
            if not create and not server.folder.exists():
                raise StackError(f"There is no site in {settings.DATA_DIR}.")
            programs.require(programs.POSTGRES)
            server.holds = [started.enter_context(up.only_launcher(settings.DATA_DIR))]
            started.enter_context(server)
            started.callback(connection.close)
        yield


def client(name: str, *arguments: str | Path) -> list[str | Path]:
    """The command line of a Postgres client, connected to the site. See `password()`."""
    site = connection.settings_dict
    options = {key: value for key, value in site["OPTIONS"].items() if key != "prepare_threshold"}
    where = {key: site[key.upper()] or None for key in ("user", "host", "port")}
    target = make_conninfo("", dbname=site["NAME"], **where, **options)
    return [programs.postgres_client(name), "--no-password", f"--dbname={target}", *arguments]


def password() -> dict[str, str]:
    """The environment for a client. Other users of the machine can read a command line."""
    secret = connection.settings_dict["PASSWORD"]
    return {**os.environ, "PGPASSWORD": secret} if secret else dict(os.environ)


def save(file: Path) -> None:
    """Write one consistent snapshot, without blocking the site. `file` appears only when whole."""
    connection.ensure_connection()
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as folder:
        draft = Path(folder) / "draft"
        draft.touch(mode=0o600)
        # Keys and vectors hardly compress, so trying harder mostly costs time.
        dump = client("pg_dump", "--format=custom", "--compress=1", "--file", draft)
        if subprocess.call(dump, env=password()):
            raise StackError("The backup failed: pg_dump's reason is above. Nothing was written.")
        draft.replace(file)


def check(file: Path) -> None:
    """Raise StackError unless `file` starts like a backup of a Tallyfeed site."""
    command: list[str | Path] = [programs.postgres_client("pg_restore"), "--list", file.absolute()]
    listing = subprocess.run(command, capture_output=True, text=True)
    if "TABLE DATA public engagement_like " not in listing.stdout:
        reason = listing.stderr.strip() or "it has no table of likes"
        raise StackError(f"{file} is not a Tallyfeed backup ({reason}). Nothing was changed.")


def load(file: Path) -> None:
    """Replace the whole database with a backup, in one transaction."""
    psql = client("psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--output=/dev/null")
    to_sql = [programs.postgres_client("pg_restore"), "--no-owner", "--no-acl", "--no-comments"]
    with subprocess.Popen(psql, stdin=subprocess.PIPE, bufsize=0, env=password()) as session:
        assert session.stdin
        session.stdin.write(EMPTY_THE_DATABASE)
        failed = subprocess.call([*to_sql, "--file=-", file.absolute()], stdout=session.stdin)
        # psql's own --single-transaction would commit the first half of a damaged file.
        session.communicate(b"" if failed else b"COMMIT;\n")
    if failed or session.returncode:
        raise StackError("The restore failed: the reason is above. Nothing was changed.")
