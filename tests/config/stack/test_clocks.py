"""A real site whose processes are shown a false time by libfaketime."""

import sys
from pathlib import Path

import pytest

from config.stack.process import Process
from tests.stack import Stack, wait_for

LIBRARY = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
pytestmark = pytest.mark.skipif(not LIBRARY, reason="libfaketime is not installed")

# Python's own `time.sleep` fails with EINVAL under libfaketime 0.9.10.
MANAGE = """
import select, time
time.sleep = lambda seconds: select.select([], [], [], seconds)
from config.cli import main
main()
"""


def test_jobs_run_when_the_clock_of_beat_is_set_back_and_so_behind_the_worker(tmp_path):
    clock = tmp_path / "clock"
    clock.write_text("+0")
    false_time = {
        "LD_PRELOAD": str(LIBRARY),
        "FAKETIME_TIMESTAMP_FILE": str(clock),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }

    def wait_for_a_run(job):
        database.execute("DELETE FROM engagement_heartbeat")
        query = "SELECT 1 FROM engagement_heartbeat WHERE name = %s"
        wait_for(lambda: database.execute(query, [job]).fetchone(), what=job)

    with (
        Stack(env={"TALLYFEED_WEB_WORKERS": "1"}) as site,
        site.connect() as database,
        site.down("beat"),
        Process("beat", [sys.executable, "-c", MANAGE, "beat"], env=site.env | false_time) as beat,
    ):
        wait_for_a_run("engagement.tasks.tidy")
        # These come five seconds apart, by when the jobs that beat sent as it started have all run.
        wait_for_a_run("engagement.tasks.refresh")
        wait_for_a_run("engagement.tasks.refresh")
        clock.write_text("-1h")
        # This job is ten minutes from its next run, so only the step can have made it due.
        wait_for_a_run("engagement.tasks.tidy")
        wait_for_a_run("engagement.tasks.refresh")
        assert beat.running
