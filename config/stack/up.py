"""`up`: run a whole site in the foreground, and restart any part of it that dies."""

import argparse
import fcntl
import json
import os
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from config.stack import StackError, paths, programs, roles, say
from config.stack.postgres import Postgres
from config.stack.process import Process
from config.stack.redis import Redis

HELP = "Run the whole site: Postgres, Redis, web, Celery worker and beat. Ctrl-C stops them all."
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
RESTART_SECONDS = 1


class Web(Process):
    def __init__(self, port: int) -> None:
        super().__init__("web", roles.command("web", "--port", str(port)))
        self.port = port

    def is_ready(self) -> bool:
        connection = HTTPConnection(roles.HOST, self.port, timeout=5)
        try:
            connection.request("GET", "/healthz")
            return bool(connection.getresponse().status)
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()


class Site:
    """The parts of one site. Leaving the `with` block stops them, servers last."""

    def __init__(self, data_dir: Path, lock: int) -> None:
        self.data_dir = data_dir
        self.lock = lock
        self.parts: list[Process] = []
        self.started: dict[str, float] = {}

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *exception: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        servers = [part for part in self.parts if isinstance(part, Postgres | Redis)]
        for group in ([part for part in self.parts if part not in servers], servers):
            for part in group:
                part.ask_to_stop()
            for part in group:
                part.reap()
        (self.data_dir / "pids.json").unlink(missing_ok=True)

    def add(self, *parts: Process) -> None:
        self.parts += parts
        for part in parts:
            self.start(part)
        for part in parts:
            part.wait_until_ready()

    def start(self, part: Process) -> None:
        part.holds = [self.lock]
        part.start()
        self.started[part.name] = time.monotonic()
        pids = {each.name: each.pid for each in self.parts if each.running}
        draft = self.data_dir / "pids.new"
        draft.write_text(json.dumps({"up": os.getpid(), **pids}))
        draft.replace(self.data_dir / "pids.json")

    def manage(self, *arguments: str) -> None:
        """Run a management command to its end."""
        with Process(arguments[0], roles.command(*arguments)) as command:
            while command.running:
                time.sleep(0.05)
            if command.exit_status:
                raise StackError(f"`{arguments[0]}` failed: its reason is above.")

    def supervise(self) -> None:
        while True:
            time.sleep(0.2)
            for part in self.parts:
                rested = time.monotonic() - self.started[part.name] > RESTART_SECONDS
                if not part.running and rested:
                    say(f"{part.name} ended with status {part.exit_status}. Starting it again.")
                    self.start(part)


@contextmanager
def only_launcher(data_dir: Path) -> Iterator[int]:
    """Hold a site's data, and yield a lock for its parts to hold until they have gone."""
    with ExitStack() as files:
        launcher, parts = (
            files.enter_context((paths.private(data_dir) / name).open("a"))
            for name in ("up.lock", "parts.lock")
        )
        try:
            fcntl.flock(launcher, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StackError(
                f"Tallyfeed is already running on the data in {data_dir}. Stop it first, "
                "or set TALLYFEED_DATA_DIR to another folder for a second site."
            ) from None
        # The parts of a launcher that was killed may still be stopping.
        fcntl.flock(parts, fcntl.LOCK_EX)
        yield parts.fileno()


def check_port(host: str, port: int) -> None:
    """Raise StackError if taken. The web server would share it with another of its kind."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise StackError(
            f"Cannot listen on port {port} of {host}: {reason}. Choose another with --port."
        ) from None


def embedded_servers(data_dir: Path) -> list[Process]:
    """The servers that no URL replaces, with their programs installed."""
    wanted = [
        (program, server)
        for variable, program, server in (
            ("DATABASE_URL", programs.POSTGRES, Postgres(data_dir)),
            ("REDIS_URL", programs.REDIS, Redis(data_dir)),
        )
        if not os.environ.get(variable)
    ]
    programs.require(*(program for program, _ in wanted))
    return [server for _, server in wanted]


def port_number(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=port_number, default=roles.PORT, help="default: %(default)s")
    parser.add_argument("--demo", action="store_true", help="fill an empty site with a demo")


def run(*, port: int, demo: bool) -> None:
    for number in STOP_SIGNALS:
        # Under nohup, a hang-up stays ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    data_dir = paths.data_dir()
    try:
        with only_launcher(data_dir) as lock, Site(data_dir, lock) as site:
            check_port(roles.HOST, port)
            say(f"Starting Tallyfeed on the data in {data_dir}")
            site.add(*embedded_servers(data_dir))
            site.manage("migrate", "--no-input", "--verbosity=0")
            if demo:
                site.manage("demo")
            jobs = [Process(role, roles.command(role)) for role in ("worker", "beat")]
            site.add(Web(port), *jobs)
            print(f"Tallyfeed is at http://{roles.HOST}:{port}/ (Ctrl-C stops it)", flush=True)
            site.supervise()
    except KeyboardInterrupt:
        say("Tallyfeed has stopped.")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog=roles.as_typed("up"), description=HELP)
    add_arguments(parser)
    run(**vars(parser.parse_args(arguments)))
