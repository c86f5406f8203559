"""Daily budgets of rows, for writes that are too frequent to ask Redis about each time.

A process adds up a client's rows, and reports them to the rate limiter a hundred at a time. So a
client can pass its budget by a few hundred rows in each process, and by no more.
"""

import math
import threading
import time
from typing import Any

from django.http import HttpRequest

from feed.http import clients, ratelimits

REPORT_EVERY = 100
MAX_CLIENTS = 50_000

Client = tuple[str, str, int | None]

_lock = threading.Lock()
_unreported: dict[Client, int] = {}
_spent_until: dict[Client, float] = {}


def check(request: HttpRequest, scope: str, *, account: int | None) -> None:
    """Raise `RateLimited` if the client is known to have spent its budget."""
    if _spent_until:
        wait = _spent_until.get((scope, clients.network(request), account), 0) - time.monotonic()
        if wait > 0:
            raise ratelimits.RateLimited(math.ceil(wait))


def charge(request: HttpRequest, scope: str, *, account: int | None, rows: int) -> None:
    client = scope, clients.network(request), account
    with _lock:
        rows += _unreported.pop(client, 0)
        if rows < REPORT_EVERY:
            _keep(_unreported, client, rows)
            return
    allowance = ratelimits.count(request, scope, account=account, amount=rows)
    if allowance.remaining <= 0:
        with _lock:
            _keep(_spent_until, client, time.monotonic() + allowance.reset_seconds)


def _keep(table: dict[Client, Any], client: Client, value: float) -> None:
    if len(table) >= MAX_CLIENTS:
        table.clear()
    table[client] = value
