"""Keeps the embedded Postgres answering reads when its disk fills.

A Postgres that cannot write its WAL shuts down, and cannot start again without room. So it is
made read-only shortly before that, and a reserve file holds room that is given up when needed.
"""

import os
import shutil
import signal
from contextlib import suppress

from config.stack import say
from config.stack.postgres import Postgres

# Two WAL segments. Writes stop when less than this is free, and the reserve is twice as much.
MARGIN_BYTES = 32 * 2**20
INCLUDE = "\ninclude_if_exists = 'disk-full.conf'\n"
# After a crash the launcher restarts it, because only the launcher can free the reserve first.
READ_ONLY = "default_transaction_read_only = on\nautovacuum = off\nrestart_after_crash = off\n"


class DiskGuard:
    def __init__(self, postgres: Postgres) -> None:
        self.postgres = postgres
        self.reserve = postgres.folder.parent / "reserve"
        # One file under two names, because renaming needs no room.
        self.active = postgres.folder / "disk-full.conf"
        self.inactive = postgres.folder / "disk-full.conf.off"
        self.full = False

    def check(self) -> None:
        """Stop or resume writes, by the free space. What fails is tried again at the next call."""
        with suppress(OSError):
            disk = shutil.disk_usage(self.postgres.folder)
            margin = min(MARGIN_BYTES, disk.total // 16)
            spare = disk.free + self._reserved() - 2 * margin
            # Resuming takes more room than stopping, so that the site does not flap.
            full = spare < (1.5 * margin if self.full else margin)
            if full != self.full:
                self.full = full
                say(
                    f"The disk of {self.reserve.parent} is full. Writes fail until there is room."
                    if full
                    else "The disk has room again. Writes are accepted."
                )
            if full:
                # Half is kept for a restart, in case another program takes this half too.
                self._shrink_reserve(margin)
            else:
                # Before writes resume, so that a site which takes writes can start on a full disk.
                with suppress(OSError):
                    self._grow_reserve(2 * margin)
            self._set_read_only(full)

    def before_start(self) -> None:
        """Give a Postgres that starts on a full disk all the room that is left."""
        self.check()
        if self.full:
            self._shrink_reserve(0)

    def _reserved(self) -> int:
        return self.reserve.stat().st_size if self.reserve.exists() else 0

    def _shrink_reserve(self, size: int) -> None:
        if self._reserved() > size:
            os.truncate(self.reserve, size)

    def _grow_reserve(self, size: int) -> None:
        if (missing := size - self._reserved()) > 0:
            with self.reserve.open("ab") as file:
                # Zeros would take no room on a filesystem that compresses.
                for start in range(0, missing, 2**20):
                    file.write(os.urandom(min(2**20, missing - start)))

    def _set_read_only(self, wanted: bool) -> None:
        if not (self.active.exists() or self.inactive.exists()):
            self._install()
        if wanted != self.active.exists():
            old, new = (self.inactive, self.active) if wanted else (self.active, self.inactive)
            old.rename(new)
            if self.postgres.running:
                os.kill(self.postgres.pid, signal.SIGHUP)

    def _install(self) -> None:
        with (self.postgres.folder / "postgresql.conf").open("r+") as settings:
            if INCLUDE not in settings.read():
                settings.write(INCLUDE)
        draft = self.active.with_suffix(".new")
        draft.write_text(READ_ONLY)
        draft.chmod(0o644)  # Under root, Postgres runs as another user.
        draft.rename(self.inactive)
