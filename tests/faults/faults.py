"""The faults of one machine. Each is made from outside the product, and checks that it bit."""

import json
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from redis import RedisError

from config.stack import roles
from config.stack.postgres import Postgres
from config.stack.process import Process
from config.stack.redis import Redis
from tests.faults.drill import fault
from tests.faults.history import NO_ANSWER, Restore, Subject
from tests.processes import descendants, proc, signal_all
from tests.stack import wait_for


@fault("None")
def nothing(turn):
    turn.wait()


@fault("Redis flushed again and again, two reconciles at a time")
def flushes_and_reconciles(turn):
    """Lasts until the traffic has made all its writes."""

    def reconcile():
        while True:
            report = json.loads(turn.site.manage("reconcile", "--json"))
            # A read that a flush overtook can leave Redis behind, but nothing may move a total.
            assert all(post["place"] == "redis" for post in report["posts"]), report
            if not turn.traffic.running:
                return

    with ThreadPoolExecutor() as pool, turn.site.redis() as redis:
        reconciles = [pool.submit(reconcile) for _ in range(2)]
        while turn.traffic.running:
            redis.flushall()
            time.sleep(0.7)
        for run in reconciles:
            run.result()


# Web


@fault("Web worker killed", may_answer={NO_ANSWER})
def web_worker_killed(turn):
    # One of the server's children serves nothing: it tracks the resources of the others.
    victim = next(pid for pid in turn.site.web_workers() if "spawn_main" in proc(pid, "cmdline"))
    signal_all([victim], signal.SIGKILL)
    turn.wait()


@fault("Web workers killed between commit and Redis", may_answer={NO_ANSWER})
def web_killed_after_commit(turn):
    """The like waits in Postgres behind a rival row, and commits once its worker is frozen."""
    site = turn.site
    like = Subject("likes", turn.still_post, turn.traffic.spare_account)
    with turn.traffic.client() as client, ThreadPoolExecutor() as pool:
        with blocking(
            site, "INSERT INTO engagement_like (post_id, user_id) VALUES (%s, %s)", like[1:3]
        ) as wait_for_victim:
            # A like that came with others would be made again in a transaction, which a frozen
            # worker cannot commit.
            with turn.traffic.paused():
                request = pool.submit(client.write, like)
                wait_for_victim()
            workers = site.web_workers()
            signal_all(workers, signal.SIGSTOP)
        try:
            wait_for_row(site, "SELECT 1 FROM engagement_like WHERE post_id = %s", [like.post])
        finally:
            signal_all(workers, signal.SIGKILL)
        write = request.result()
    assert write.retried
    assert not write.changed


# Jobs


@fault("Celery worker killed")
def worker_killed(turn):
    with turn.site.down("worker"):
        turn.wait()


HOLD_TOTAL = """
INSERT INTO engagement_total (post_id) VALUES (%s)
ON CONFLICT (post_id) DO UPDATE SET likes = engagement_total.likes
"""


@contextmanager
def refresh_held_up(turn):
    """Within the block, the refresh has taken the ledger's rows and waits to add them up."""
    with blocking(turn.site, HOLD_TOTAL, [turn.still_post]) as wait_for_victim:
        with turn.traffic.client() as client:
            client.write(Subject("views", turn.still_post, turn.traffic.spare_account))
        wait_for_victim()
        yield


@fault("Celery worker killed in the middle of a fold")
def worker_killed_folding(turn):
    with refresh_held_up(turn):
        turn.site.wait_for_restart("worker", turn.site.kill("worker"))


@fault("Celery worker killed between fold and publish")
def worker_killed_before_publishing(turn):
    """A table lock queued behind the fold is granted at its commit, and stops its next read."""
    site = turn.site
    with site.connect() as gate, ThreadPoolExecutor() as pool:
        with refresh_held_up(turn):
            gate.execute("BEGIN")
            locked = pool.submit(gate.execute, "LOCK engagement_total")
            wait_for_row(
                site,
                "SELECT 1 FROM pg_locks WHERE pid = %s AND NOT granted",
                [gate.info.backend_pid],
            )
        locked.result()
        killed = site.kill("worker")
        folded = "SELECT views FROM engagement_total WHERE post_id = %s"
        assert gate.execute(folded, [turn.still_post]).fetchone() == (1,)
    site.wait_for_restart("worker", killed)


@fault("Beat killed")
def beat_killed(turn):
    with turn.site.down("beat"):
        turn.wait()


@fault("Two beats")
def two_beats(turn):
    with second_beat(turn.site):
        turn.wait(1.5)


@contextmanager
def second_beat(site):
    """Enters once it is sending jobs. A beat that starts sends every job, even the rare ones."""
    with site.connect() as database:
        [began] = database.execute("SELECT now()").fetchone()
    with Process("beat", roles.command("beat"), env=site.env):
        tidied = "SELECT 1 FROM engagement_heartbeat WHERE name = %s AND finished_at > %s"
        wait_for_row(site, tidied, ["engagement.tasks.tidy", began])
        yield


# Redis


@fault("Redis killed")
def redis_killed(turn):
    with turn.site.down("redis"):
        turn.wait()
    wait_for_redis(turn.site)


@fault("Redis frozen")
def redis_frozen(turn):
    with turn.site.frozen("redis"):
        turn.wait()


@fault("Redis flushed")
def redis_flushed(turn):
    with turn.site.redis() as redis:
        for _ in range(10):
            turn.wait(0.1)
            redis.flushall()


@fault("Redis full")
def redis_full(turn):
    """First it evicts what it can, and then it keeps its keys and refuses writes."""
    with turn.site.redis() as redis:
        usual = redis.config_get("maxmemory", "maxmemory-policy")
        redis.config_resetstat()
        for policy in (usual["maxmemory-policy"], "noeviction"):
            redis.config_set("maxmemory", 1, "maxmemory-policy", policy)
            wait_for(lambda: "errorstat_OOM" in redis.info("errorstats"), what="a refused write")
            turn.wait(0.5)
            redis.config_set(*(word for pair in usual.items() for word in pair))
            if policy != "noeviction":
                turn.wait()
                redis.config_resetstat()


@fault("Redis restored from an old dump")
def redis_restored(turn):
    with old_dump(turn.site):
        turn.wait()
        turn.site.wait_for_restart("redis", turn.site.kill("redis"))


@contextmanager
def old_dump(site):
    """Save Redis now. The block must restart it, and it comes back as it was saved."""
    with site.redis() as redis:
        redis.set("from-the-dump", 1)
        redis.save()
        redis.delete("from-the-dump")
    try:
        yield
        wait_for_redis(site)
        with site.redis() as redis:
            assert redis.delete("from-the-dump")
    finally:
        (Redis(site.data_dir).folder / "dump.rdb").unlink()


def wait_for_redis(site):
    def answers():
        with suppress(RedisError), site.redis() as redis:
            return redis.ping()

    wait_for(answers, what="Redis")


# Postgres


@fault("Postgres killed", may_answer={503})
def postgres_killed(turn):
    with postgres_down(turn.site):
        turn.wait()


@contextmanager
def postgres_down(site):
    """Every process of the server dies, as in a power cut that spares the disk cache."""
    backends = descendants(site.pid_of("postgres"))
    with site.down("postgres"):
        signal_all(backends, signal.SIGKILL)
        yield


@fault("Postgres frozen", may_answer={503})
def postgres_frozen(turn):
    """Lasts until the site has given up on it."""
    with turn.site.frozen("postgres"):
        attempts = turn.traffic.history.attempts
        wait_for(lambda: attempts[-1].status == 503, what="a 503")
        turn.wait(0.5)


@fault("A snapshot held open")
def snapshot_held(turn):
    """It also holds a transaction id, so every other snapshot lists it as in progress."""
    with turn.site.connect() as database:
        database.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        database.execute("SELECT pg_current_xact_id(), count(*) FROM engagement_ledger")
        turn.wait(3)


@fault("Database restored by `restore`, under a warm Redis")
def database_restored(turn):
    site = turn.site
    file = site.scratch / f"{turn.still_post}.dump"
    # The command would clear the cached counts, so it is told of a Redis that is not there.
    env = site.env | {"REDIS_URL": f"unix://{site.scratch}/absent.sock"}
    with going_back(turn, lambda: site.manage("backup", file)):
        subprocess.run(
            roles.command("restore", str(file), "--replace"),
            env=env,
            check=True,
            stdout=subprocess.DEVNULL,
        )


@fault("Database files restored, under a warm Redis", may_answer={503})
def database_files_restored(turn):
    """Unlike a restore from SQL, this hands out transaction ids that Redis has already seen."""
    site = turn.site
    server, copy = Postgres(site.data_dir), site.scratch / "base-backup"
    command = [server.program("pg_basebackup"), "--checkpoint=fast", "--no-sync"]
    command += ["--dbname", site.database_url, "--pgdata", copy]
    with (
        going_back(turn, lambda: subprocess.run(command, check=True, capture_output=True)),
        postgres_down(site),
    ):
        shutil.rmtree(server.folder)
        copy.rename(server.folder)


@contextmanager
def going_back(turn, back_up):
    """Back up, let the traffic go on, and record that the block restores the backup."""
    with turn.traffic.paused():
        back_up()
        backed_up = time.monotonic()
    turn.wait(0.5)
    with turn.traffic.paused():
        began = time.monotonic()
        yield
        turn.traffic.history.restore = Restore(backed_up, began, time.monotonic())
        # Fresh writes would get every count published again.
        turn.traffic.targets = turn.traffic.targets[:1]
    with turn.site.redis() as redis:
        assert redis.keys(f"*:counts:{turn.still_post}"), "Redis was not warm"


@contextmanager
def blocking(site, statement, parameters):
    """Hold a statement's locks for the block, then roll it back.

    Yields a function that returns once another session is waiting for them.
    """
    with site.connect() as database, database.transaction(force_rollback=True):
        database.execute(statement, parameters)
        blocked = "SELECT 1 FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
        yield lambda: wait_for_row(site, blocked, [database.info.backend_pid])


def wait_for_row(site, query, parameters):
    with site.connect() as database:
        wait_for(lambda: database.execute(query, parameters).fetchone(), what=query)


ALL = [
    nothing,
    web_worker_killed,
    web_killed_after_commit,
    worker_killed,
    worker_killed_folding,
    worker_killed_before_publishing,
    beat_killed,
    two_beats,
    redis_killed,
    redis_frozen,
    redis_flushed,
    redis_full,
    redis_restored,
    postgres_killed,
    postgres_frozen,
    snapshot_held,
    database_restored,
    database_files_restored,
]
