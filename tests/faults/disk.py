"""The full disk, as a fault for the drill. It needs a site whose data is on `small_disk()`."""

import errno
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from config.stack import StackError
from tests.faults.drill import fault
from tests.stack import Stack, wait_for

MEGABYTES = 600


@contextmanager
def small_disk(megabytes=MEGABYTES):
    """Yield the folder of a new tmpfs, or raise StackError where mounting is not allowed."""
    with tempfile.TemporaryDirectory(prefix="tallyfeed-disk-") as folder:
        command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise StackError(f"Cannot mount a small disk to fill: {done.stderr.strip()}")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def site_on_small_disk(**options):
    with small_disk() as folder, Stack(data_dir=folder / "data", **options) as site:
        yield site


@contextmanager
def filled(folder):
    """Take every free byte for the block. Yields a function that takes what has come free since."""
    assert folder.is_mount(), "Only a disk from small_disk() may be filled."

    def fill():
        try:
            while True:
                filler.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise

    with tempfile.TemporaryFile(dir=folder, buffering=0) as filler:
        fill()
        yield fill


def is_read_only(site):
    """None while Postgres restarts, as it does if it needed a WAL file just as the disk filled."""
    with suppress(psycopg.OperationalError), site.connect() as database:
        return database.execute("SHOW transaction_read_only").fetchone() == ("on",)


@fault("Disk full", may_answer={503})
def disk_full(turn):
    site, attempts = turn.site, turn.traffic.history.attempts
    first = len(attempts)
    with filled(site.data_dir.parent):
        wait_for(lambda: 503 in {status for status, _ in attempts[first:]}, what="a refused write")
        wait_for(lambda: is_read_only(site), what="writes to stop")
        wait_for(lambda: site.request("GET", "/healthz").status == 200, what="Postgres")
        # The crowd is soon all waiting to write, so this client does the reading.
        with turn.traffic.client() as client:
            for _ in range(10):
                turn.wait(0.1)
                assert client.read(turn.traffic.list_path)
                assert client.read(f"posts/{turn.traffic.targets[0]}/")
    wait_for(lambda: is_read_only(site) is False, what="writes to resume")
