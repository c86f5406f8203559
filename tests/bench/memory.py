"""What an idle site holds in memory, with the demo in it."""

import time

from tests.bench import report
from tests.processes import descendants, proc
from tests.stack import Stack, wait_for

MUST, AIM = 700, 500


def megabytes(site):
    """The proportional set size of all its processes, once they have been left alone."""
    time.sleep(15)
    kilobytes = 0
    for pid in [site.pid, *descendants(site.pid)]:
        lines = proc(pid, "smaps_rollup").splitlines()
        kilobytes += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return round(kilobytes / 1024)


def measure():
    with Stack(demo=True) as site:
        with site.connect() as db:
            wait_for(lambda: not db.execute("TABLE ranking_queuedpost").fetchall(), 300)
        started = megabytes(site)
        for _ in range(100):
            for path in ("/", "/search/?q=bread"):
                assert site.request("GET", path).status == 200
        used = megabytes(site)
    states = {"After starting": started, "After every web worker has searched": used}
    headings = ["Idle memory of the whole stack", f"MB (must: under {MUST}, aim: {AIM})"]
    return report.table(headings, states.items())
