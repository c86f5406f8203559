"""A site as it runs on several machines, with loopback ports in place of hosts.

Two web hosts, two workers and beat are each started by their own command, with a data folder of
their own. They reach Postgres through PgBouncer in transaction mode, and a Redis primary and its
replica through three sentinels.
"""

import os
import secrets
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
from redis import Redis as RedisClient
from redis import RedisError

from config.stack import paths, programs, roles
from config.stack.postgres import Postgres, as_server_user
from config.stack.process import Process, accepts_connections
from config.stack.redis import Redis
from tests.faults.drill import fault
from tests.faults.history import NO_ANSWER
from tests.services import model_dir, without_site_settings
from tests.stack import free_port, request, wait_for

HOST = "127.0.0.1"
MASTER = "tallyfeed"

# Fewer server connections than the site has threads, so that sessions really are shared.
PGBOUNCER = """
[databases]
tallyfeed = host={host} port={postgres_port}
[pgbouncer]
listen_addr = {host}
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {folder}/users.txt
pool_mode = transaction
default_pool_size = 8
server_round_robin = 1
log_connections = 0
log_disconnections = 0
"""
SENTINEL = """
bind {host}
port {port}
sentinel monitor {master} {host} {redis_port} 2
sentinel auth-pass {master} {password}
sentinel down-after-milliseconds {master} 2000
sentinel failover-timeout {master} 5000
"""


class Part(Process):
    """A process with a folder and a log of its own, ready once its port, if any, is open."""

    def __init__(self, folder, command=(), *, port=None, env=None):
        super().__init__(folder.name, command, env=env)
        self.folder, self.port = paths.private(folder), port
        self.log = f"in {folder}.log"

    def start(self, **options):
        with self.folder.with_suffix(".log").open("ab") as log:
            self.spawn(self.command, **{"cwd": self.folder} | options, stdout=log, stderr=log)

    def is_ready(self):
        return not self.port or accepts_connections((HOST, self.port))


class Web(Part):
    def is_ready(self):
        with suppress(OSError):
            return request(self.port, "GET", "/healthz").status == 200


class PgBouncer(Part):
    def __init__(self, folder, *, postgres_port, password):
        super().__init__(folder, port=free_port())
        self.postgres_port = postgres_port
        (folder / "users.txt").write_text(f'"tallyfeed" "{password}"\n')

    def start(self):
        with as_server_user(self.folder) as (folder, options):
            (self.folder / "pgbouncer.ini").write_text(
                PGBOUNCER.format(
                    host=HOST, port=self.port, postgres_port=self.postgres_port, folder=folder
                )
            )
            self.command = [programs.PGBOUNCER.find(), f"{folder}/pgbouncer.ini"]
            super().start(**options)


class Cluster(ExitStack):
    """Offers what the drill uses of a Stack. Nothing restarts a part that dies."""

    def __enter__(self):
        self.scratch = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="tallyfeed-")))
        self.password = secrets.token_hex()
        try:
            self._start_redis()
            self._start_postgres()
            self._start_roles()
            self.wait_until_redundant()
        except BaseException:
            self.close()
            raise
        return self

    def _start(self, *parts):
        for part in parts:
            self.callback(part.reap)
        for part in parts:
            self.callback(part.ask_to_stop)
            part.start()
        for part in parts:
            part.wait_until_ready(120)

    def _start_redis(self):
        shared = {"bind": HOST, "requirepass": self.password, "masterauth": self.password}
        shared["repl-diskless-sync-delay"] = "0"
        ports = free_port(), free_port()
        self.redises = {
            port: Redis(self.scratch / f"redis{port}", settings=shared | {"port": str(port)})
            for port in ports
        }
        self._start(*self.redises.values())
        with self.redis(ports[1]) as replica:
            replica.replicaof(HOST, ports[0])
            wait_for(lambda: replica.info()["master_link_status"] == "up", what="the replica")

        command = [programs.redis_server(), "sentinel.conf", "--sentinel"]
        self.sentinels = [
            Part(self.scratch / f"sentinel{number}", command, port=free_port())
            for number in range(3)
        ]
        for sentinel in self.sentinels:
            (sentinel.folder / "sentinel.conf").write_text(
                SENTINEL.format(
                    host=HOST,
                    port=sentinel.port,
                    master=MASTER,
                    redis_port=ports[0],
                    password=self.password,
                )
            )
        self._start(*self.sentinels)

    def _start_postgres(self):
        port = free_port()
        self.postgres = Postgres(
            self.scratch, settings={"listen_addresses": HOST, "port": str(port)}
        )
        self._start(self.postgres)
        with self.connect() as database:
            database.execute(f"ALTER ROLE tallyfeed PASSWORD '{self.password}'")
        self.pgbouncer = PgBouncer(
            self.scratch / "pgbouncer", postgres_port=port, password=self.password
        )
        self._start(self.pgbouncer)

    def _start_roles(self):
        sentinels = ",".join(f"{HOST}:{sentinel.port}" for sentinel in self.sentinels)
        self.env = without_site_settings(os.environ) | {
            "DATABASE_URL": f"postgresql://tallyfeed:{self.password}@{HOST}:{self.pgbouncer.port}/tallyfeed",
            "REDIS_URL": f"redis+sentinel://:{self.password}@{sentinels}/{MASTER}/0",
            "TALLYFEED_PGBOUNCER": "true",
            "TALLYFEED_SECRET_KEY": secrets.token_urlsafe(50),
            "TALLYFEED_WEB_WORKERS": "1",
            "TALLYFEED_DATA_DIR": str(self.scratch / "commands"),
            "TALLYFEED_MODEL_DIR": str(model_dir()),
        }
        self.manage("migrate", "--no-input")

        def host(name, *arguments, kind=Part, port=None):
            env = self.env | {"TALLYFEED_DATA_DIR": str(self.scratch / name)}
            return kind(self.scratch / name, roles.command(*arguments), port=port, env=env)

        self.ports = [free_port(), free_port()]
        self.webs = [
            host(f"web{port}", "web", "--port", str(port), kind=Web, port=port)
            for port in self.ports
        ]
        self.workers = [host(f"worker{number}", "worker") for number in range(2)]
        self._start(*self.webs, *self.workers, host("beat", "beat"))

    @property
    def output(self):
        return "".join(f"--- {log.stem}\n{log.read_text()}" for log in self.scratch.glob("*.log"))

    def connect(self):
        """A connection to Postgres itself."""
        return psycopg.connect(self.postgres.url, autocommit=True)

    def manage(self, *arguments):
        command = roles.command(*arguments)
        return subprocess.check_output(command, env=self.env, text=True)

    def request(self, *arguments, **options):
        return request(self.ports[0], *arguments, **options)

    def redis(self, port):
        return RedisClient(HOST, port, password=self.password)

    def sentinel(self, number=-1):
        return RedisClient(HOST, self.sentinels[number].port)

    def primary_port(self):
        with self.sentinel() as sentinel:
            return sentinel.sentinel_master(MASTER)["port"]

    def wait_until_redundant(self):
        """Until every sentinel knows the others, and a replica that it could promote."""

        def is_prepared(number):
            with suppress(RedisError), self.sentinel(number) as sentinel:
                return len(sentinel.sentinel_sentinels(MASTER)) == 2 and any(
                    replica["flags"] == "slave" and replica["master-link-status"] == "ok"
                    for replica in sentinel.sentinel_slaves(MASTER)
                )

        wait_for(lambda: all(map(is_prepared, range(3))), what="the sentinels")

    @contextmanager
    def failover(self):
        """Yields the primary, and leaves once the sentinels have named another."""
        self.wait_until_redundant()
        port = self.primary_port()
        yield self.redises[port]
        wait_for(lambda: self.primary_port() != port, what="a failover")


def kill(*parts):
    for part in parts:
        os.killpg(part.pid, signal.SIGKILL)
        part.reap()


def revive(*parts):
    for part in parts:
        part.start()
    for part in parts:
        part.wait_until_ready()


@fault("Sentinel failover: the primary and one sentinel killed")
def primary_killed(turn):
    with turn.site.failover() as primary:
        kill(primary, turn.site.sentinels[0])
    revive(primary, turn.site.sentinels[0])


@fault("Sentinel failover: the primary frozen, then back as a second primary")
def primary_frozen(turn):
    with turn.site.failover() as primary:
        os.kill(primary.pid, signal.SIGSTOP)
    turn.wait(0.5)
    os.kill(primary.pid, signal.SIGCONT)


@fault("Sentinel failover on request")
def failover_requested(turn):
    with turn.site.failover(), turn.site.sentinel() as sentinel:
        sentinel.sentinel_failover(MASTER)


@fault("One web host and one worker killed", may_answer={NO_ANSWER})
def hosts_killed(turn):
    parts = turn.site.webs[0], turn.site.workers[0]
    kill(*parts)
    turn.wait(0.5)
    revive(*parts)


@fault("PgBouncer killed", may_answer={503})
def pgbouncer_killed(turn):
    kill(turn.site.pgbouncer)
    turn.wait(0.5)
    revive(turn.site.pgbouncer)


FAULTS = [primary_killed, hosts_killed, primary_frozen, pgbouncer_killed, failover_requested]
