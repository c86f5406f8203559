"""Requests a second with Redis up, stopped and frozen, measured in turn so that noise is shared."""

import re
import subprocess
import time
from contextlib import nullcontext
from pathlib import Path

from tests.faults import faults

PAGE = 20
# The tail at which a reader folds, and the time after an outage until Redis is trusted again.
LONG_TAIL = 300
RECOVERY_SECONDS = 7

# No refresh runs without Redis, so in a long outage busy posts have tails of every length up to
# the longest. A short sample would not build them up, so it starts with rows that add nothing.
GROW_TAILS = """
INSERT INTO engagement_ledger (post_id)
SELECT post FROM unnest(%(posts)s::bigint[]) WITH ORDINALITY page (post, place),
     generate_series(1, place * %(step)s)
"""


def measure(drill, *, turns, seconds):
    """{state of Redis: requests a second in each turn}. Any failed request is an error."""
    site = drill.site
    posts = [drill.new_post() for _ in range(PAGE)]
    tokens = site.scratch / "tokens"
    tokens.write_text("\n".join(drill.tokens.values()))
    command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "--timeout=10s"]
    command += ["-s", Path(__file__).with_name("mix.lua"), site.url, "--", tokens, *map(str, posts)]
    states = {
        "up": nullcontext,
        "stopped": lambda: site.down("redis"),
        "frozen": lambda: site.frozen("redis"),
    }
    rates = {state: [] for state in states}
    with site.connect() as database:
        for _ in range(turns):
            for state, condition in states.items():
                with condition():
                    database.execute("DELETE FROM engagement_ledger WHERE likes = 0 AND views = 0")
                    database.execute("VACUUM engagement_ledger")
                    if state != "up":
                        database.execute(GROW_TAILS, {"posts": posts, "step": LONG_TAIL // PAGE})
                    report = subprocess.check_output(command, text=True)
                assert not re.search("Non-2xx|Socket errors", report), report
                rates[state].append(float(re.search(r"Requests/sec: *(\S+)", report)[1]))
                faults.wait_for_redis(site)
            time.sleep(RECOVERY_SECONDS)
    return rates
