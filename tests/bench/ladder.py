"""Five ways to keep a like count, straight in SQL: why the design has a ledger."""

import re
import subprocess
import tempfile
from functools import partial

from config.stack.postgres import Postgres
from tests.bench import report
from tests.bench.load import CLIENTS, Figure, in_turns

LIKES = 2_000_000
HELD_SECONDS = 20

TABLES = f"""
DROP SCHEMA IF EXISTS ladder CASCADE;
CREATE SCHEMA ladder;
CREATE TABLE ladder.likes (post_id bigint, user_id bigserial, PRIMARY KEY (post_id, user_id));
CREATE TABLE ladder.counter (post_id bigint, shard int, likes bigint, PRIMARY KEY (post_id, shard));
CREATE TABLE ladder.ledger (post_id bigint, likes bigint);
CREATE INDEX ON ladder.ledger (post_id);
INSERT INTO ladder.likes SELECT 1 FROM generate_series(1, {LIKES});
INSERT INTO ladder.counter SELECT 1, n, 0 FROM generate_series(0, 15) n;
"""
LIKE = "WITH liked AS (INSERT INTO ladder.likes VALUES (1)) "
BUMP = "UPDATE ladder.counter SET likes = likes + 1 WHERE post_id = 1 AND shard = "
SUM = "SELECT sum(likes) FROM ladder.counter WHERE post_id = 1"
# The write and the read of each.
RUNGS = {
    "Nothing: a bare insert, and `COUNT(*)` on read": (
        LIKE + "SELECT 1",
        "SELECT count(*) FROM ladder.likes WHERE post_id = 1",
    ),
    "One counter row": (LIKE + BUMP + "0", SUM + " AND shard = 0"),
    "16 sharded rows": ("\\set shard random(0, 15)\n" + LIKE + BUMP + ":shard", SUM),
    "A ledger": (
        LIKE + "INSERT INTO ladder.ledger VALUES (1, 1)",
        f"SELECT ({SUM} AND shard = 0) + sum(likes) FROM ladder.ledger WHERE post_id = 1",
    ),
}


def per_second(site, script, seconds, clients=CLIENTS):
    with tempfile.NamedTemporaryFile("w") as file:
        print(script, file=file, flush=True)
        command = [Postgres(site.data_dir).program("pgbench"), "-n", "-Mprepared", f"-f{file.name}"]
        command += [f"-c{clients}", f"-T{seconds}", site.database_url]
        output = subprocess.check_output(command, text=True)
    return float(re.search(r"tps = ([\d.]+)", output)[1])


def measure(site, options):
    site.db.execute(TABLES)
    # The longest tail that a live read leaves unfolded.
    site.db.execute("INSERT INTO ladder.ledger SELECT 1, 1 FROM generate_series(1, 300)")
    site.db.execute("VACUUM ANALYZE ladder.likes, ladder.counter, ladder.ledger")
    reads = {name: 1000 / per_second(site, read, 2, 1) for name, (_, read) in RUNGS.items()}
    writers = {name: partial(per_second, site, write) for name, (write, _) in RUNGS.items()}
    normal, held = in_turns(writers, options), {}
    for name, writer in writers.items():
        with site.held_snapshot():
            writer(HELD_SECONDS)
            held[name] = Figure.of([writer(1) for _ in range(options.rounds)])
    site.db.execute("DROP SCHEMA ladder CASCADE")
    return report.table(
        ["Count kept by", "Likes/s", f"{HELD_SECONDS} s into a held snapshot", "One read, ms"],
        [[name, normal[name], held[name], f"{reads[name]:.2f}"] for name in RUNGS],
    )
