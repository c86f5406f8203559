"""The embedded Postgres and Redis."""

import os
import subprocess
from contextlib import suppress

import psycopg
import redis

from config.stack.postgres import Postgres, as_server_user
from config.stack.redis import Redis
from tests.services import throw_away_postgres


def test_both_servers_start_when_the_locale_is_not_installed(tmp_path, monkeypatch):
    for name in ("LANG", "LC_ALL", "LC_COLLATE"):
        monkeypatch.setenv(name, "xx_XX.UTF-8")
    with throw_away_postgres(tmp_path) as postgres, Redis(tmp_path) as cache:
        # Redis 7 ignores a missing locale, so starting proves too little there.
        assert cache.env["LC_ALL"] == "C"
        assert redis.Redis.from_url(cache.url).ping()
        with psycopg.connect(postgres.url) as database:
            assert database.execute("SELECT upper('ж')").fetchone() == ("Ж",)


def test_postgres_logs_a_coming_wraparound_and_a_full_disk_but_no_users_text(tmp_path, capfd):
    server = Postgres(tmp_path, settings={"autovacuum": "off"})
    with server:
        pass
    # The next transaction id becomes one of the last 40 million, at the start of a commit log file.
    segment = 2030
    (server.folder / f"pg_xact/{segment:04X}").write_bytes(bytes(256 * 1024))
    with as_server_user(server.folder) as (folder, options):
        owner = server.folder.stat()
        os.chown(server.folder / f"pg_xact/{segment:04X}", owner.st_uid, owner.st_gid)
        reset = [server.program("pg_resetwal"), "-x", str(segment << 20), folder]
        subprocess.run(reset, check=True, capture_output=True, **options)

    with server, psycopg.connect(server.url, autocommit=True) as database:
        for statement in (
            "SELECT E'private\\nprivate'::int",
            "SELECT E'private UTC postgres 53100 ERROR:  private\\n UTC postgres private'::int",
            "SELECT 'private &'::tsquery",
            "DO $$ BEGIN RAISE disk_full USING MESSAGE = 'no space', DETAIL = 'private'; END $$",
        ):
            with suppress(psycopg.Error):
                database.execute(statement)
    log = capfd.readouterr().err
    assert "must be vacuumed within" in log
    assert "no space" in log
    assert "private" not in log
    assert "LOG:" not in log
