"""What one like or view costs each machine. Processor time, unlike a rate, adds up across hosts."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.faults.faults import wait_for_row
from tests.faults.history import History
from tests.faults.traffic import Client
from tests.processes import descendants, stat

CLIENTS = 16
BYTES = """
SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint,
       pg_total_relation_size('engagement_like') + pg_total_relation_size('engagement_view')
"""


def measure(drill):
    """Yield each way to write, and a row's ms of Postgres and web, and bytes of WAL and disk."""
    accounts = list(drill.tokens)
    with drill.site.connect() as database:
        names = dict(database.execute("SELECT id, username FROM feed_user"))
    service = drill.site.manage("token", "relay", "--create", "--service").strip()

    def posts(count):
        return [drill.new_post() for _ in range(count)]

    def one_like(post):
        return [(f"posts/{post}/like/", None, token) for token in drill.tokens.values()]

    def views(page):
        return [("views/", {"posts": page}, token) for token in drill.tokens.values()]

    def relayed(post):
        events = [{"type": "like", "user": names[account], "post": post} for account in accounts]
        starts = range(0, len(events), 1000)
        return [("events/", {"events": events[at : at + 1000]}, service) for at in starts]

    ways = {
        "Like": [request for post in posts(3) for request in one_like(post)],
        "View": [request for post in posts(3) for request in views([post])],
        "View, 20 to a request": views(posts(20)),
        "Like, 1,000 to a request": [request for post in posts(20) for request in relayed(post)],
    }

    def send(requests):
        with closing(Client(drill.ports, drill.tokens, History())) as client:
            assert all(client.attempt("POST", *request)[0] == 200 for request in requests)

    for way, requests in ways.items():
        before = spent(drill.site)
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(send, [requests[number::CLIENTS] for number in range(CLIENTS)]))
        rows, *costs = (now - then for now, then in zip(spent(drill.site), before, strict=True))
        yield way, *(cost / rows for cost in costs)


def spent(site):
    """Rows, processor time and bytes so far, once the refresh has done its part of the work."""
    wait_for_row(site, "SELECT 1 WHERE NOT EXISTS (TABLE engagement_ledger)", [])
    with site.connect() as database:
        [rows] = database.execute("SELECT sum(likes + views)::int FROM engagement_total").fetchone()
        sizes = database.execute(BYTES).fetchone()
    return rows or 0, *(milliseconds(site.pid_of(part)) for part in ("postgres", "web")), *sizes


def milliseconds(pid):
    """The processor time of a process and of its children, living or not."""
    ticks = sum(int(field) for each in (pid, *descendants(pid)) for field in stat(each)[11:15])
    return ticks * 1000 / os.sysconf("SC_CLK_TCK")
