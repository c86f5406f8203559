"""A private Redis server, reachable only through a socket inside its own folder."""

from collections.abc import Mapping
from pathlib import Path

from config.stack import StackError, paths, programs
from config.stack.process import Process, accepts_connections

SETTINGS = {
    "port": "0",
    "unixsocket": "redis.sock",
    "unixsocketperm": "700",
    # Everything in Redis can be rebuilt from Postgres, so nothing is saved.
    "save": "",
    "maxmemory": "256mb",
    # Counts and rate limits expire and may be evicted. The job queue does neither.
    "maxmemory-policy": "volatile-ttl",
    "loglevel": "warning",
}


class Redis(Process):
    """A server that works in `data_dir/redis`. `settings` override SETTINGS."""

    def __init__(self, data_dir: Path, *, settings: Mapping[str, str] | None = None) -> None:
        super().__init__("redis", env=programs.server_environment())
        self.folder = data_dir / "redis"
        self.log = f"in {self.folder / 'redis.log'}"
        self.settings = {**SETTINGS, **(settings or {})}

    @property
    def socket(self) -> Path:
        return paths.for_sockets(self.folder) / "redis.sock"

    @property
    def url(self) -> str:
        return f"unix://{self.socket}"

    def start(self) -> None:
        program = programs.redis_server()
        if not program:
            raise StackError("Install Redis, or set REDIS_URL.")
        paths.private(self.folder.parent)
        log = paths.private(self.folder) / "redis.log"
        flags = [word for name, value in self.settings.items() for word in (f"--{name}", value)]
        # Its banner and tuning advice would bury the site's address. Each start begins a new log.
        with log.open("wb") as output:
            self.spawn([program, *flags], cwd=self.folder, stdout=output)

    def is_ready(self) -> bool:
        return accepts_connections(str(self.socket))
