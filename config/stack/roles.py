"""The site's own processes: web, worker and beat."""

import os
import sys

from config.environment import count, read
from config.stack.paths import IN_CHECKOUT, ROOT

HOST = "127.0.0.1"
PORT = 8000


def command(*arguments: str) -> list[str]:
    """The command line of a management command, such as `command("web", "--port", "8000")`."""
    entry = [str(ROOT / "manage.py")] if IN_CHECKOUT else ["-P", "-m", "config"]
    return [sys.executable, *entry, *arguments]


def as_typed(*arguments: str) -> str:
    """The same command as its user would type it, for messages."""
    return " ".join(["./run" if IN_CHECKOUT else "tallyfeed", *arguments])


def web_workers() -> int:
    """One process a core, since a Python process uses one, up to eight."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return read("TALLYFEED_WEB_WORKERS", count, str(min(cores or 1, 8)))


def web_threads() -> int:
    """Enough to keep a process busy while some of its requests wait for a commit."""
    return read("TALLYFEED_WEB_THREADS", count, "4")
