"""One round of the drill: traffic, a fault, the wait for exact counts, and the verdict."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf

from tests.faults import checker
from tests.faults.history import Subject
from tests.faults.traffic import Traffic

LONGEST_ROUND_SECONDS = 180
KINDS = {"likes": "like_count", "views": "view_count", "replies": "reply_count"}

LIKES = "SELECT 'likes', post_id, user_id FROM engagement_like WHERE post_id = ANY(%(posts)s)"
VIEWS = "SELECT post_id, viewer FROM engagement_view WHERE post_id = ANY(%(posts)s)"
REPLIES = """
WITH RECURSIVE beneath (top, id) AS (
    SELECT parent_id, post_id FROM feed_reply WHERE parent_id = ANY(%(posts)s)
    UNION ALL
    SELECT top, post_id FROM beneath JOIN feed_reply ON parent_id = id
)
SELECT 'replies', top, author_id, body::int FROM beneath JOIN feed_post USING (id) WHERE visible
"""
STORED = "SELECT likes, views, replies FROM engagement_total WHERE post_id = %s"
# What a reconcile repaired was wrong all the same, so its repairs are taken back out.
TOTALS = """
SELECT post_id, sum(likes)::int, sum(views)::int, sum(replies)::int FROM (
    SELECT post_id, likes, views, replies FROM engagement_live(%(posts)s)
    UNION ALL
    SELECT post_id, found_likes - true_likes, found_views - true_views, found_replies - true_replies
    FROM engagement_repair WHERE post_id = ANY(%(posts)s) AND place = 'total'
) parts
-- A reply that was purged has no count, though the replies beneath it stay.
WHERE post_id NOT IN (SELECT post_id FROM feed_reply EXCEPT SELECT id FROM feed_post) GROUP BY 1
"""


@dataclass(frozen=True)
class Fault:
    """`inject` takes a Round, and returns when the fault is over."""

    name: str
    inject: Callable[["Round"], None]
    may_answer: frozenset[int]  # Statuses other than 200.


def fault(name, *, may_answer=()):
    return lambda inject: Fault(name, inject, frozenset(may_answer))


@dataclass
class Round:
    """What a fault has to work with. The crowd reads `still_post` but never writes to it."""

    site: object
    traffic: Traffic
    still_post: int
    seconds: float
    new_post: Callable[[], int]

    def wait(self, share=1):
        """Let the traffic meet the present state of the site."""
        time.sleep(self.seconds * share)


@dataclass
class Result:
    fault: Fault
    traffic: Traffic
    verdict: checker.Verdict
    seconds_to_exact: float

    @property
    def requests(self):
        return len(self.traffic.history.attempts)

    @property
    def acknowledged(self):
        # A reply is recorded once for each post above it.
        writes = self.traffic.history.writes
        return len({(write.subject._replace(post=0), write.sent) for write in writes})

    @property
    def failures(self):
        return [attempt for attempt in self.traffic.history.attempts if attempt.status != 200]

    @property
    def problems(self):
        """A sentence for each broken promise."""
        lost, twice, untrue = self.verdict.lost, self.verdict.counted_twice, self.verdict.untrue
        statuses = Counter(
            status for status, _ in self.failures if status not in self.fault.may_answer
        )
        findings = {
            "No write was acknowledged.": not self.acknowledged,
            f"Lost: {lost}.": lost,
            f"Counted twice: {twice}.": twice,
            f"Untrue counts shown: {len(untrue)}, such as {untrue[:3]}.": untrue,
            "The counts did not become exact in time.": self.seconds_to_exact == inf,
            f"Requests failed, by status: {dict(statuses)}.": statuses,
        }
        return [problem for problem, found in findings.items() if found]


class Drill:
    """Runs rounds against a Stack or a Cluster, each on new posts."""

    def __init__(self, site, *, accounts, seed):
        self.site, self.seed = site, seed
        self.ports = getattr(site, "ports", None) or [site.port]
        names = [f"drill{number}" for number in range(accounts + 2)]
        self.author_token, *tokens = site.manage("token", *names, "--create").split()
        with site.connect() as database:
            ids = dict(database.execute("SELECT username, id FROM feed_user"))
            # Read now, since deleting an account destroys its key.
            self.viewers = dict(database.execute("SELECT viewer_key, id FROM feed_user"))
        self.tokens = {ids[name]: token for name, token in zip(names[1:], tokens, strict=True)}

    def new_post(self):
        body = {"body": "A post for the fault drill."}
        answer = self.site.request("POST", "/api/v1/posts/", body, token=self.author_token)
        assert answer.status == 201, answer.body
        return answer.json()["id"]

    def run(self, fault, *, seconds, posts=2, limit=checker.PROMISED_SECONDS, **crowd):
        """`seconds` is how long a lasting fault lasts. `crowd` goes to Traffic."""
        stay_clear_of_midnight()
        still, hot, *others = ids = [self.new_post() for _ in range(posts + 1)]
        traffic = Traffic(self.ports, self.tokens, ids, seed=f"{self.seed} {fault.name}", **crowd)
        traffic.targets = [hot, *others]
        with traffic:
            turn = Round(self.site, traffic, still, seconds, self.new_post)
            turn.wait(0.4)
            fault.inject(turn)
            since = dict.fromkeys([still, *others], time.monotonic())
            # A write gets its post published again, and so would hide a stale count. Only one
            # post takes writes while the site recovers.
            with traffic.paused():
                traffic.targets = [hot]
            waits = self._wait_until_exact(traffic, since, limit, time.monotonic() + seconds * 0.8)
            time.sleep(max(since[still] + seconds * 0.8 - time.monotonic(), 0))
        since = {post: at for post, at in since.items() if post not in waits}
        waits |= self._wait_until_exact(traffic, since | {hot: time.monotonic()}, limit)

        for removal in traffic.history.removals:
            if removal.is_deletion:
                ids = [*ids, *removal.posts]
                self.tokens = {
                    pk: token for pk, token in self.tokens.items() if pk not in removal.accounts
                }
        ids = ids + [reply.id for reply in traffic.replies]
        with self.site.connect() as database:
            totals = {}
            for post, *numbers in database.execute(TOTALS, {"posts": ids}):
                totals |= {(kind, post): total for kind, total in zip(KINDS, numbers, strict=True)}
            rows = self._rows(database, ids)
        verdict = checker.check(traffic.history, rows=rows, totals=totals, seconds=limit)
        return Result(fault, traffic, verdict, max(waits.values()))

    def _wait_until_exact(self, traffic, since, limit, leave_at=inf):
        """The seconds from `since[post]` until it was exact, for the posts decided in time."""
        waits = {}
        with traffic.client() as client:
            while since.keys() - waits.keys() and time.monotonic() < leave_at:
                listed = {card["id"]: card for card in client.read(traffic.list_path)}
                for post in since.keys() - waits.keys():
                    exact = post in listed and self._is_exact(client, listed[post])
                    waited = time.monotonic() - since[post]
                    if exact or waited > limit:
                        waits[post] = waited if waited <= limit else inf
                time.sleep(0.2)
        return waits

    def _is_exact(self, client, listed):
        """Whether Redis's count, the live count and the stored total all equal the rows.

        Live counts in a list would only hide what Redis holds, and the stored total shows that
        the scheduled refresh is running again.
        """
        post = listed["id"]
        cards = [listed, *client.read(f"posts/{post}/")]
        if [card["counts"] for card in cards] != ["display", "live"]:
            return False
        with self.site.connect() as database:
            kinds = Counter(row.kind for row in self._rows(database, [post]))
            stored = database.execute(STORED, [post]).fetchone() or (0, 0, 0)
        counts = {stored, *(tuple(map(card.get, KINDS.values())) for card in cards)}
        return counts == {tuple(kinds[kind] for kind in KINDS)}

    def _rows(self, database, posts):
        likes, views, replies = (
            database.execute(query, {"posts": posts}) for query in (LIKES, VIEWS, REPLIES)
        )
        return [Subject(*row) for row in [*likes, *replies]] + [
            Subject("views", post, self.viewers.get(viewer)) for post, viewer in views
        ]


def stay_clear_of_midnight():
    """A view counts again on a new UTC day, which the checker would take for a double count."""
    left = -datetime.now(UTC).timestamp() % 86_400
    if left < LONGEST_ROUND_SECONDS:
        time.sleep(left + 1)
