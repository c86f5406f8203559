"""A whole real site, started by `up` on a free port, for tests, the fault drill and benchmarks.

with Stack() as site:
    token = site.manage("token", "ada", "--create").strip()
    site.request("POST", "/api/v1/posts/", {"body": "Hello"}, token=token).json()
    site.kill("redis")
"""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path

import psycopg
import redis

from config.stack import roles
from config.stack.postgres import Postgres
from config.stack.process import Process
from config.stack.redis import Redis
from tests.processes import descendants, process_table, signal_all
from tests.services import model_dir, without_site_settings

PARTS = ("postgres", "redis", "web", "worker", "beat")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=60, what=None):
    """Return the first true value of `condition()`, or fail."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what or condition}"
        time.sleep(0.05)
    return value


@dataclass
class Response:
    status: int
    headers: HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


def request(port, method, path, data=None, *, token=None, headers=None):
    """One HTTP request to loopback. `data` is sent as JSON, and redirects are not followed."""
    sent = {"Content-Type": "application/json"} if data is not None else {}
    sent |= {"Authorization": f"Bearer {token}"} if token else {}
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        body = None if data is None else json.dumps(data)
        connection.request(method, path, body, sent | (headers or {}))
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())
    finally:
        connection.close()


class Stack(Process):
    """`env` adds settings. A `data_dir` that you give is kept; the default one is removed."""

    stop_seconds = 90

    def __init__(self, *, data_dir=None, env=None, demo=False, port=None, entry=None):
        self._scratch = tempfile.TemporaryDirectory(prefix="tallyfeed-stack-")
        self.scratch = Path(self._scratch.name)
        self.data_dir = Path(data_dir or self.scratch / "data")
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.entry = entry or roles.command()
        own = {"TALLYFEED_DATA_DIR": str(self.data_dir), "TALLYFEED_MODEL_DIR": str(model_dir())}
        super().__init__(
            "up",
            [*self.entry, "up", "--port", str(self.port), *(["--demo"] if demo else [])],
            env=without_site_settings(os.environ) | own | (env or {}),
        )

    def __exit__(self, *exception):
        self.stop()
        self._scratch.cleanup()

    def start(self):
        with (self.scratch / "output").open("wb") as output:
            self.spawn(self.command, stdout=output, stderr=output, cwd=self.scratch)

    def is_ready(self):
        running = self.running
        assert running or self.url in self.output, self.output
        return self.url in self.output

    @property
    def output(self):
        """All that the site has printed and logged since it was last started."""
        return (self.scratch / "output").read_text()

    @property
    def database_url(self):
        return self.env.get("DATABASE_URL") or Postgres(self.data_dir).url

    @property
    def redis_url(self):
        return self.env.get("REDIS_URL") or Redis(self.data_dir).url

    def connect(self):
        """A new autocommit connection to the site's database."""
        return psycopg.connect(self.database_url, autocommit=True)

    def redis(self):
        return redis.Redis.from_url(self.redis_url)

    def run(self, *arguments, **options):
        """Run a management command against this site, and return the CompletedProcess."""
        command = [*self.entry, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, **options)

    def manage(self, *arguments, **options):
        """Run a management command that must succeed, and return what it printed."""
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def request(self, method, path, data=None, **options):
        return request(self.port, method, path, data, **options)

    def pid_of(self, part):
        """The pid of one of PARTS, or None between its death and its restart."""
        return json.loads((self.data_dir / "pids.json").read_text()).get(part)

    def web_workers(self):
        return descendants(self.pid_of("web"))

    def kill(self, part, number=signal.SIGKILL):
        """Signal a part's main process, and return its pid. The launcher restarts it."""
        pid = self.pid_of(part)
        os.kill(pid, number)
        return pid

    def wait_for_restart(self, part, old_pid):
        wait_for(lambda: self.pid_of(part) not in (old_pid, None), what=f"a new {part}")

    @contextmanager
    def down(self, *parts, number=signal.SIGKILL):
        """Keep parts dead for the block, by pausing the launcher that would restart them."""
        os.kill(self.pid, signal.SIGSTOP)
        try:
            pids = [self.kill(part, number) for part in parts]
            wait_for(lambda: not process_table().keys() & pids, what=f"{parts} to end")
            yield
        finally:
            os.kill(self.pid, signal.SIGCONT)
        for part, pid in zip(parts, pids, strict=True):
            self.wait_for_restart(part, pid)

    @contextmanager
    def frozen(self, part):
        """Keep a part and its children alive but unresponsive for the block."""
        pids = [self.kill(part, signal.SIGSTOP)]
        pids += descendants(pids[0])
        try:
            signal_all(pids, signal.SIGSTOP)
            yield
        finally:
            signal_all(pids, signal.SIGCONT)
