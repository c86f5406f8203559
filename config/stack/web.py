"""`web`: the web server alone. Only its workers load Django."""

import argparse
import atexit
import fcntl
import hashlib
import os
import pkgutil
import shutil
import socket
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from config.environment import read, whole_number
from config.stack import StackError, paths, roles

HELP = "Run the web server alone."
SHARED_MEMORY = Path("/dev/shm")
# For each worker. Past its limit Granian answers with an empty 503 that the site never sees, so
# the limit is above the connections that a proxy would open, and requests wait their turn.
QUEUED_REQUESTS = 65_536


def check_port(host: str, port: int) -> None:
    """Raise StackError if taken. Granian would silently share it with another Granian."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise StackError(
            f"Cannot listen on port {port} of {host}: {reason}. Choose another with --port."
        ) from None


def port_number(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def parser_with_port(name: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=roles.as_typed(name), description=description)
    parser.add_argument("--port", type=port_number, default=roles.PORT, help="default: %(default)s")
    return parser


def main(arguments: list[str]) -> None:
    parser = parser_with_port("web", HELP)
    parser.add_argument("--host", default=roles.HOST, help="an IP address; default: %(default)s")
    serve(**vars(parser.parse_args(arguments)))


def load(application: str, *, folder: Path, proxied: bool) -> Any:
    """Runs in each worker. Skips Python's teardown, at which Granian's idle threads would abort."""
    # Registered first, so it runs after every other exit handler.
    atexit.register(os._exit, 0)
    pin_to_core(paths.private(folder))
    wsgi = pkgutil.resolve_name(application)
    if not proxied:
        return wsgi
    from config.stack import gateway  # It imports Granian, which `up` does without.

    return gateway.from_wsgi(wsgi)


def metrics_folder(host: str, port: int) -> Path:
    """A new folder in which each worker keeps its figures, for /metrics to add up.

    It is in memory where possible: on a full disk, writing to a mapped file kills the process.
    """
    parent = SHARED_MEMORY if os.access(SHARED_MEMORY, os.W_OK) else paths.private(paths.data_dir())
    server = hashlib.sha256(repr((paths.data_dir(), host, port)).encode()).hexdigest()[:16]
    prefix = f"tallyfeed-metrics-{server}-"
    for left_by_a_crash in parent.glob(f"{prefix}*"):
        shutil.rmtree(left_by_a_crash, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=prefix, dir=parent))


def pin_to_core(folder: Path) -> None:
    """With as many workers as cores, keep each on its own.

    A worker's threads share the GIL, and moving them between cores costs a tenth of their speed.
    The lock lasts as long as the process, so a replacement gets the core that came free.
    """
    if not hasattr(os, "sched_getaffinity"):
        return
    cores = os.sched_getaffinity(0)
    for core in cores if len(cores) == roles.web_workers() else ():
        with suppress(BlockingIOError):
            claim = os.open(folder / f"core-{core}", os.O_CREAT, 0o600)
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.sched_setaffinity(0, {core})
            return


def serve(*, host: str, port: int, application: str = "config.wsgi:application") -> None:
    # Imported here to stay out of `up`, which uses this module's checks.
    from granian import Granian
    from granian.constants import HTTPModes, Interfaces, PyRuntimes
    from granian.http import HTTP1Settings
    from granian.log import LogLevels

    if os.environ.get("DATABASE_URL") and not os.environ.get("TALLYFEED_SECRET_KEY"):
        raise StackError(
            "Set TALLYFEED_SECRET_KEY, to the same value on every host: with a key of its own, "
            "this one would sign out the readers of the others. Make one with\n\n"
            "    python3 -c 'import secrets; print(secrets.token_urlsafe(50))'\n"
        )
    check_port(host, port)

    # Only a proxy's headers are trusted, and so worth protecting: see `gateway`.
    proxied = read("TALLYFEED_TRUSTED_PROXIES", whole_number, "0") > 0
    metrics = metrics_folder(host, port)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(metrics)

    Granian(
        application,
        address=host,
        port=port,
        interface=Interfaces.RSGI if proxied else Interfaces.WSGI,
        py_runtime=PyRuntimes.threading,
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(max_buffer_size=64 * 1024),
        websockets=False,
        workers=roles.web_workers(),
        blocking_threads=roles.web_threads(),
        # Each thread owns a database connection and its prepared statements.
        blocking_threads_idle_timeout=600,
        backpressure=QUEUED_REQUESTS,
        respawn_failed_workers=True,
        workers_kill_timeout=5,
        log_level=LogLevels.error,
    ).serve(target_loader=partial(load, folder=metrics, proxied=proxied))
    shutil.rmtree(metrics, ignore_errors=True)
