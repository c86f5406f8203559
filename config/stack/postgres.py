"""A private PostgreSQL server, reachable only through a socket inside its own folder."""

import os
import pwd
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from config.stack import StackError, paths, programs
from config.stack.process import Process, accepts_connections

NAME = "tallyfeed"
PORT = "5432"
OLDEST_VERSION = 15

SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "unix_socket_permissions": "0700",
    "max_connections": "150",
    "timezone": "UTC",
    "shared_buffers": "128MB",
    "work_mem": "16MB",
    "maintenance_work_mem": "128MB",
    "random_page_cost": "1.1",
    # Compiling a query takes longer than running any that the site sends.
    "jit": "off",
    # Containers often give /dev/shm only 64 MB, and parallel queries take cores from requests.
    "max_parallel_workers_per_gather": "0",
    "max_wal_size": "2GB",
    "checkpoint_timeout": "10min",
    # The ledger is a queue, and its dead rows slow the live count until they are vacuumed.
    "autovacuum_naptime": "10s",
    "autovacuum_vacuum_cost_limit": "1000",
    # LOG_FILTER reads these lines. A statement, and an error's details, can quote a user's text.
    "log_min_messages": "warning",
    "lc_messages": "C",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_line_prefix": "%t postgres %e ",
    "log_timezone": "UTC",
}

# Postgres cannot log warnings without also logging errors, and an error's message can quote what a
# user typed. So this drops errors and routine notes, with their indented further lines, but keeps
# the errors about the server itself: resources (53), limits (54), I/O (58) and corruption (XX).
# It is a process of its own so that a paused or killed launcher cannot block the server.
LOG_FILTER = r"""
while IFS= read -r line; do
    case $line in
        [[:blank:]]*) ;;
        *) case ${line#* UTC postgres } in
            5[348]???" ERROR: "* | XX???" ERROR: "*) show=true ;;
            ?????" ERROR: "* | ?????" LOG: "*) show=false ;;
            *) show=true ;;
        esac ;;
    esac
    if ${show:-true}; then printf '%s\n' "$line" >&2; fi
done
"""


class Postgres(Process):
    """The cluster in `data_dir/postgres`, made on first start. `settings` override SETTINGS."""

    # "Fast" shutdown. SIGTERM would wait for every client to leave.
    stop_signal = signal.SIGINT
    stop_seconds = 60

    def __init__(self, data_dir: Path, *, settings: Mapping[str, str] | None = None) -> None:
        super().__init__("postgres", env=programs.server_environment())
        self.folder = data_dir / "postgres"
        self._log_filter: subprocess.Popen[bytes] | None = None
        self.settings = {**SETTINGS, **(settings or {})}

    @property
    def socket_dir(self) -> Path:
        return paths.for_sockets(self.folder)

    @property
    def url(self) -> str:
        return f"postgresql://{NAME}@/{NAME}?host={self.socket_dir}&port={self.settings['port']}"

    def program(self, name: str) -> str:
        """The path of `initdb`, `pg_dump`, ... in the version that this cluster needs."""
        installed = programs.postgres_versions()
        record = self.folder / "PG_VERSION"
        version = int(record.read_text()) if record.exists() else max(installed, default=0)
        if record.exists() and version not in installed:
            raise StackError(
                f"The database in {self.folder} was made by PostgreSQL {version}, which is not "
                f"installed. Nothing was changed. Install PostgreSQL {version} to use it; "
                "`backup` and `restore` can then move it to a newer version."
            )
        if version < OLDEST_VERSION:
            raise StackError(f"Install PostgreSQL {OLDEST_VERSION} or newer, or set DATABASE_URL.")
        return str(installed[version] / name)

    def start(self) -> None:
        if not self.folder.exists():
            self._create()
        program = self.program("postgres")
        self._forget_reused_pid()
        with as_server_user(self.folder) as (folder, options):
            settings = {"unix_socket_directories": folder, **self.settings}
            flags = [f"--{name}={value}" for name, value in settings.items()]
            reader, writer = os.pipe()
            with os.fdopen(reader) as log, os.fdopen(writer, "w") as stderr:
                self.spawn([program, "-D", folder, *flags], stderr=stderr, **options)
                self._log_filter = subprocess.Popen(
                    ["sh", "-c", LOG_FILTER], stdin=log, env=self.env, start_new_session=True
                )

    def reap(self) -> None:
        super().reap()
        if self._log_filter:
            # It ends with the last of the server's processes, which can outlive a killed server.
            with suppress(subprocess.TimeoutExpired):
                self._log_filter.wait(1)
            self._log_filter.kill()
            self._log_filter.wait()
            self._log_filter = None

    def is_ready(self) -> bool:
        # The file that `pg_ctl` reads. Connecting too early would put an error in the log.
        try:
            lines = (self.folder / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return False
        return lines[:1] == [str(self.pid)] and lines[-1].strip() in ("ready", "standby")

    def is_listening(self) -> bool:
        """Whether the cluster is running, whichever process started it."""
        return accepts_connections(f"{self.socket_dir}/.s.PGSQL.{self.settings['port']}")

    def _forget_reused_pid(self) -> None:
        """After a power cut, or in a new container, another program may have the old server's pid.

        Postgres would take it for a running server and refuse to start.
        """
        for lock in (self.folder / "postmaster.pid", *self.folder.glob(".s.PGSQL.*.lock")):
            with suppress(OSError):
                pid = lock.read_text().partition("\n")[0]
                if not Path(f"/proc/{pid}/comm").read_text().startswith("post"):
                    lock.unlink()

    def _create(self) -> None:
        # Built under another name, so that an interrupted first start leaves no partial cluster.
        draft = self.folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        paths.private(draft.parent)
        with as_server_user(paths.private(draft)) as (folder, options):
            initdb = [self.program("initdb"), "-D", folder, "--username", NAME, "--encoding=UTF8"]
            initdb += ["--locale=C.UTF-8", "--auth-local=trust", "--auth-host=scram-sha-256"]
            initdb += ["--no-sync" if self.settings.get("fsync") == "off" else "--data-checksums"]
            single_user = [self.program("postgres"), "--single", "-D", folder, "postgres"]
            for command, script in ((initdb, ""), (single_user, f"CREATE DATABASE {NAME}\n")):
                done = subprocess.run(
                    command, input=script, capture_output=True, text=True, env=self.env, **options
                )
                if done.returncode:
                    raise StackError(f"Could not create the database:\n{done.stderr}")
        draft.rename(self.folder)


@contextmanager
def as_server_user(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the path by which a server program reaches `folder`, and its options for Popen.

    Postgres refuses to run as root, and the user that it drops to may not be able to enter the
    folders above (root's home is 0700). So it inherits the folder already open.
    """
    if os.geteuid() != 0:
        yield str(paths.for_sockets(folder)), {"cwd": "/"}
        return
    try:
        user = pwd.getpwnam("postgres")
    except KeyError:
        user = pwd.getpwnam("nobody")
    if folder.stat().st_uid != user.pw_uid:
        for path in (*folder.rglob("*"), folder):
            os.lchown(path, user.pw_uid, user.pw_gid)
    handle = os.open(folder, os.O_RDONLY)
    identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    try:
        yield f"/proc/self/fd/{handle}", {"cwd": "/", "pass_fds": [handle], **identity}
    finally:
        os.close(handle)
