"""Rounds in which the crowd also writes and deletes replies."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.faults import faults, moderation
from tests.faults.drill import fault
from tests.faults.history import NO_ANSWER
from tests.faults.traffic import PARENT_GONE, REFUSALS, REMOVED_SINCE
from tests.stack import wait_for

MAY_ANSWER = {*REFUSALS, PARENT_GONE, REMOVED_SINCE}


def deadlocks(site):
    with site.connect() as database:
        return database.execute("SELECT sum(deadlocks) FROM pg_stat_database").fetchone()


@fault("Replies hidden, restored and deleted, and their authors suspended", may_answer=MAY_ANSWER)
def moderated(turn):
    """Two moderators and a reconcile work at once, while the crowd answers the same replies."""
    traffic, over = turn.traffic, threading.Event()
    name, _, _ = moderation.appoint(turn, old_posts=0)
    of_accounts, of_replies = (moderation.Moderator(turn, name) for _ in range(2))
    ring = traffic.accounts[::2]
    traffic.replying, deadlocks_before = True, deadlocks(turn.site)

    def decide(kind, replies, *, visible):
        sent = time.monotonic()
        answered = of_replies.decide(kind, [reply.id for reply in replies])
        for reply in replies:
            traffic.history.record(reply, visible, sent, answered, by_moderator=True)

    def moderate_replies():
        chance = random.Random(traffic.seed)
        gone = set()
        while not over.wait(0.05):
            left = [reply for reply in traffic.replies if reply.is_moderated and reply not in gone]
            if len(left) < 6:
                continue
            doomed, stays_hidden, *restored = chosen = chance.sample(left[-30:], 6)
            decide("hide", chosen[1:], visible=False)
            decide("delete-post", [doomed], visible=False)
            decide("restore", restored, visible=True)
            gone |= {doomed, stays_hidden}
        assert gone, "The crowd wrote too few replies to moderate."

    def reconcile():
        while not over.is_set():
            report = json.loads(turn.site.manage("reconcile", "--json"))
            assert report["posts"] == [], report

    with ThreadPoolExecutor() as pool:
        beside = [pool.submit(moderate_replies), pool.submit(reconcile)]
        try:
            wait_for(lambda: len(traffic.replies) > 30, what="replies")
            for at_once in (False, True, False):
                turn.wait(0.5)
                of_accounts.suspend_and_undo(ring, at_once=at_once)
        finally:
            over.set()
        for run in beside:
            run.result()
    of_accounts.delete(accounts=ring[::10])
    # A job that loses a deadlock tries again, so no client would notice.
    assert deadlocks(turn.site) == deadlocks_before


@fault("Replies while each part dies in turn", may_answer={NO_ANSWER, 503})
def through_deaths(turn):
    """Each client answers only its own replies, so nothing may be refused."""
    turn.traffic.replying = turn.traffic.own_replies_only = True
    for part in (
        faults.web_worker_killed,
        faults.worker_killed_folding,
        faults.redis_restored,
        faults.postgres_killed,
    ):
        part.inject(turn)
    assert turn.traffic.replies


ALL = [moderated, through_deaths]
