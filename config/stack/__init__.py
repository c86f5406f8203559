"""Starts Postgres, Redis and the site's own processes. Needs only the standard library."""

import sys
from contextlib import suppress


class StackError(Exception):
    """A failure whose message tells the operator what to do. Shown without a traceback."""


def say(message: str) -> None:
    with suppress(OSError):  # The output may be a file on a full disk.
        print(message, file=sys.stderr, flush=True)
