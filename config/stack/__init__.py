"""Starts Postgres, Redis and the site's own processes. Needs only the standard library."""

import sys


class StackError(Exception):
    """A failure whose message tells the operator what to do. Shown without a traceback."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
