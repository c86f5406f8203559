"""`up`: run a whole site in the foreground, and restart any part of it that dies."""

import fcntl
import json
import os
import signal
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from config.stack import StackError, paths, programs, roles, say, web
from config.stack.disk import DiskGuard
from config.stack.postgres import Postgres
from config.stack.process import Process
from config.stack.redis import Redis

HELP = "Run the whole site: Postgres, Redis, web, Celery worker and beat."
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
RESTART_SECONDS = 1


class Web(Process):
    def __init__(self, port: int) -> None:
        key = os.environ.get("TALLYFEED_SECRET_KEY") or paths.secret_key(paths.data_dir())
        command = roles.command("web", "--port", str(port))
        super().__init__("web", command, env={**os.environ, "TALLYFEED_SECRET_KEY": key})
        self.port = port

    def is_ready(self) -> bool:
        connection = HTTPConnection(roles.HOST, self.port, timeout=5)
        with closing(connection), suppress(OSError, HTTPException):
            connection.request("GET", "/healthz")
            return bool(connection.getresponse().status)
        return False


class Site(AbstractContextManager["Site"]):
    """The parts of one site. Leaving the `with` block stops them, servers last."""

    def __init__(self, data_dir: Path, lock: int) -> None:
        self.data_dir = data_dir
        self.lock = lock
        self.parts: list[Process] = []
        self.started: dict[str, float] = {}
        self.recorded: dict[str, int] = {}
        self.disk: DiskGuard | None = None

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
        if isinstance(part, Postgres):
            self.disk = self.disk or DiskGuard(part)
            self.disk.before_start()
        part.start()
        self.started[part.name] = time.monotonic()
        self.record_pids()

    def record_pids(self) -> None:
        pids = {each.name: each.pid for each in self.parts if each.running}
        if pids != self.recorded:
            with suppress(OSError):  # On a full disk, a later call writes it.
                draft = self.data_dir / "pids.new"
                draft.write_text(json.dumps({"up": os.getpid(), **pids}))
                draft.replace(self.data_dir / "pids.json")
                self.recorded = pids

    def check_disk(self) -> None:
        if self.disk:
            self.disk.check()

    def manage(self, *arguments: str) -> None:
        """Run a management command to its end."""
        with Process(arguments[0], roles.command(*arguments)) as command:
            while command.running:
                self.check_disk()
                time.sleep(0.05)
            if command.exit_status:
                raise StackError(f"`{arguments[0]}` failed: its reason is above.")

    def supervise(self) -> None:
        while True:
            time.sleep(0.2)
            self.check_disk()
            for part in self.parts:
                may_restart = time.monotonic() - self.started[part.name] > RESTART_SECONDS
                if not part.running and may_restart:
                    say(f"{part.name} ended with status {part.exit_status}. Starting it again.")
                    try:
                        self.start(part)
                    except OSError as error:
                        say(f"Could not start {part.name}: {error}.")
                        self.started[part.name] = time.monotonic()
            self.record_pids()


@contextmanager
def only_launcher(data_dir: Path) -> Iterator[int]:
    """Lock the data folder, and yield a second lock that each part holds until it has exited."""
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


def embedded_servers(data_dir: Path) -> list[Process]:
    wanted = programs.embedded()
    programs.require(*wanted)
    kinds = ((programs.POSTGRES, Postgres), (programs.REDIS, Redis))
    return [server(data_dir) for program, server in kinds if program in wanted]


def run(*, port: int, demo: bool) -> None:
    for number in STOP_SIGNALS:
        # Under nohup, a hang-up stays ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    data_dir = paths.data_dir()
    try:
        with only_launcher(data_dir) as lock, Site(data_dir, lock) as site:
            web.check_port(roles.HOST, port)
            say(f"Starting Tallyfeed on the data in {data_dir}")
            site.add(*embedded_servers(data_dir))
            if site.disk and site.disk.full:
                site.manage("migrate", "--check")
            else:
                site.manage("migrate", "--no-input", "--verbosity=0")
                if demo:
                    site.manage("demo")
            jobs = [Process(role, roles.command(role)) for role in ("worker", "beat")]
            site.add(Web(port), *jobs)
            address = f"http://{roles.HOST}:{port}/"
            if public := os.environ.get("TALLYFEED_URL"):
                address = f"{public}, through a proxy to {address}"
            with suppress(OSError):  # The output may be a file on a full disk.
                print(f"Tallyfeed is at {address} (Ctrl-C stops it)", flush=True)
            site.supervise()
    except KeyboardInterrupt:
        say("Tallyfeed has stopped.")


def main(arguments: list[str]) -> None:
    parser = web.parser_with_port("up", HELP)
    parser.add_argument("--demo", action="store_true", help="fill an empty site with a demo")
    run(**vars(parser.parse_args(arguments)))
