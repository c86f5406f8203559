"""A moderator who suspends, undoes and deletes through the admin while the crowd goes on."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from math import inf

from tests.faults.drill import fault
from tests.faults.faults import wait_for_row
from tests.faults.history import Removal
from tests.faults.traffic import REFUSALS, Session

# More than a batch, so that accounts are active again while their likes are still coming back.
OLD_LIKES = 6_000
PASSWORD = secrets.token_urlsafe()

# The posts are hidden, so that the crowd's list does not change.
SET_UP = """
from django.utils import timezone
from feed.accounts import tokens
from feed.models import User
from tests import factories
moderator = User.objects.create_superuser({name!r}, password={password!r})
posts = factories.posts({posts}, author=moderator, hidden_at=timezone.now())
print(tokens.issue(user_id=moderator.pk, service=True), *(post.pk for post in posts))
"""
LIKE_ALL = """
INSERT INTO engagement_like (user_id, post_id)
SELECT * FROM unnest(%s::bigint[]) accounts, unnest(%s::bigint[]) posts
"""
INACTIVE = "SELECT 1 FROM feed_user WHERE id = ANY(%s) HAVING NOT bool_or(is_active)"
NONE_LEFT = "SELECT 1 FROM {} WHERE {} = ANY(%s) HAVING count(*) = 0"


def appoint(turn, *, old_posts):
    """A new moderator's name, service token and hidden posts."""
    name = f"moderator{turn.still_post}"
    script = SET_UP.format(name=name, password=PASSWORD, posts=old_posts)
    token, *posts = turn.site.manage("shell", "--verbosity=0", "--command", script).split()
    return name, token, posts


class Moderator:
    def __init__(self, turn, name):
        self.turn, self.site = turn, turn.site
        self.session = Session(turn.site, "/login/", username=name, password=PASSWORD)

    def decide(self, kind, ids):
        fields = {"ids": ",".join(map(str, ids)), "reason": "The fault drill"}
        self.session.post(f"/admin/decide/{kind}/", **fields)
        return time.monotonic()

    def wait_until_gone(self, table, column, ids):
        wait_for_row(self.site, NONE_LEFT.format(table, column), [ids])
        return time.monotonic()

    def record(self, *, accounts=(), posts=(), **times):
        self.turn.traffic.history.removals.append(Removal(set(accounts), set(posts), **times))

    def suspend_and_undo(self, accounts, *, at_once):
        """With `at_once`, the undo overtakes a suspension that is still parking likes."""
        with ThreadPoolExecutor() as pool:
            asked = time.monotonic()
            request = pool.submit(self.decide, "suspend", accounts)
            wait_for_row(self.site, INACTIVE, [accounts])
            done = time.monotonic()
            if not at_once:
                self.wait_until_gone("engagement_like", "user_id", accounts)
                self.turn.wait(0.1)
            undo_asked = time.monotonic()
            self.decide("unsuspend", accounts)
            request.result()
        ended = self.wait_until_gone("moderation_pendingaccount", "account_id", accounts)
        self.record(accounts=accounts, asked=asked, done=done, undo_asked=undo_asked, ended=ended)

    def delete(self, *, accounts, posts=()):
        asked = time.monotonic()
        done = self.decide("delete-account", accounts)
        if posts:
            done = self.decide("delete-post", posts)
        self.wait_until_gone("feed_user", "id", accounts)
        ended = self.wait_until_gone("feed_post", "id", list(posts))
        self.record(
            accounts=accounts, posts=posts, asked=asked, done=done, undo_asked=inf, ended=ended
        )


@fault("Accounts suspended, let back and deleted, and a post deleted", may_answer=REFUSALS)
def suspensions_and_deletions(turn):
    """Half of the crowd's writes now go through `events/`."""
    site, traffic = turn.site, turn.traffic
    ring = [account for place, account in enumerate(traffic.accounts) if place % 4]
    name, token, old_posts = appoint(turn, old_posts=OLD_LIKES // len(ring) + 1)
    with site.connect() as database:
        database.execute(LIKE_ALL, [ring, old_posts])
        traffic.relay_through(token, dict(database.execute("SELECT id, username FROM feed_user")))
    moderator, doomed = Moderator(turn, name), turn.new_post()
    traffic.targets = [*traffic.targets, doomed]

    for at_once in (False, True, False):
        turn.wait(0.25)
        moderator.suspend_and_undo(ring, at_once=at_once)
    with site.connect() as database:
        query = "SELECT count(*) FROM engagement_like WHERE post_id = ANY(%s::bigint[])"
        assert database.execute(query, [old_posts]).fetchone() == (len(ring) * len(old_posts),)
    moderator.delete(accounts=ring[::10], posts=[doomed])
