"""The launcher's parts: child processes, the private servers and their folders."""

import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
import redis

from config.stack import StackError, paths
from config.stack.postgres import Postgres, as_server_user
from config.stack.process import Process
from config.stack.redis import Redis
from tests.processes import descendants, process_table
from tests.services import throw_away_postgres
from tests.stack import wait_for

FAMILY = ["sh", "-c", "sleep 600 & sleep 600 & wait"]


def gone(pids):
    return not process_table().keys() & pids


def family_of(pid, size):
    wait_for(lambda: len(descendants(pid)) >= size)
    return [pid, *descendants(pid)]


def test_stopping_a_process_ends_its_children_even_when_it_is_frozen():
    with Process("family", FAMILY) as process:
        pids = family_of(process.pid, 2)
        os.killpg(process.pid, signal.SIGSTOP)
    assert wait_for(lambda: gone(pids))


def test_a_process_that_ignores_the_request_to_stop_is_killed():
    process = Process("deaf", ["sh", "-c", "trap '' TERM; sleep 600 & wait"])
    process.stop_seconds = 0
    with process:
        pids = family_of(process.pid, 1)
    assert wait_for(lambda: gone(pids))


def test_a_process_does_not_outlive_a_parent_that_is_killed():
    script = f"from config.stack.process import *; p = Process('', {FAMILY}); p.start(); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as parent:
        pids = family_of(parent.pid, 4)
        parent.kill()
    assert wait_for(lambda: gone(pids))


def test_servers_run_from_a_long_odd_path_under_a_closed_folder_and_keep_their_data(tmp_path):
    tmp_path.chmod(0o700)
    folder = tmp_path / ("it's 100%, a very long name é " * 5)
    with throw_away_postgres(folder) as server, psycopg.connect(server.url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 7")
    with Postgres(folder) as server, psycopg.connect(server.url) as connection, Redis(folder) as r:
        assert connection.execute("TABLE kept").fetchall() == [(7,)]
        shown = dict(connection.execute("SELECT name, setting FROM pg_settings").fetchall())
        assert (shown["fsync"], shown["synchronous_commit"]) == ("on", "on")
        assert shown["listen_addresses"] == ""
        assert redis.Redis.from_url(r.url).config_get("port") == {"port": "0"}
    for private in (folder, server.folder, r.folder):
        assert stat.S_IMODE(private.stat().st_mode) == 0o700


def test_postgres_starts_after_a_crash_although_another_program_has_its_old_pid(tmp_path):
    with throw_away_postgres(tmp_path) as server:
        old_pid, lock = server.pid, server.folder / "postmaster.pid"
        record = lock.read_text()
    with (
        as_server_user(server.folder) as (_, same_user),
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, **same_user) as other,
    ):
        lock.write_text(record.replace(str(old_pid), str(other.pid), 1))
        with server:
            assert server.is_listening()


def test_a_database_of_another_major_version_is_named_and_left_alone(tmp_path):
    record = paths.private(tmp_path / "postgres") / "PG_VERSION"
    record.write_text("99\n")
    with pytest.raises(StackError, match="made by PostgreSQL 99"):
        Postgres(tmp_path).start()
    assert list(record.parent.iterdir()) == [record]


def test_the_secret_key_is_made_once_and_kept_private(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        (key,) = set(pool.map(paths.secret_key, [tmp_path / "site"] * 32))
    (file,) = (tmp_path / "site").iterdir()
    assert len(key) >= 50
    assert key != paths.secret_key(tmp_path / "another")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_message_that_does_not_fit_on_the_disk_does_not_stop_the_launcher():
    script = "from config.stack import say; say('Restarting'); print('Still running')"
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=full)
    assert done.stdout == b"Still running\n"
