"""Counts against a plain model, under any order of writes, faults, refreshes and reconciles."""

from collections import Counter

import pytest
from django.db.models import F
from django.utils import timezone
from django_redis import get_redis_connection
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from engagement import cache, counts, ledger, likes, viewers, views
from engagement.models import ReconcileRun, Total
from engagement.reconcile import runs
from engagement.storage import sql
from tests import factories
from tests.engagement import steps

people, places, picks = st.integers(0, 3), st.integers(0, 1), st.integers(0, 99)


class Site(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.users, self.posts = factories.users(4), factories.posts(2)
        self.ids = [post.pk for post in self.posts]
        self.liked, self.seen = set(), set()
        self.late_changes, self.late_reads = [], []
        # Posts that changed without Redis being told, since the last refresh.
        self.untold = set()

    def truth(self):
        liked, seen = (Counter(post for _, post in pairs) for pairs in (self.liked, self.seen))
        return {post_id: (liked[post_id], seen[post_id]) for post_id in self.ids}

    def note(self, person, place, liked):
        pair = (self.users[person].pk, self.ids[place])
        changed = (pair in self.liked) != liked
        (self.liked.add if liked else self.liked.discard)(pair)
        return changed

    @rule(person=people, place=places, liked=st.booleans())
    def click(self, person, place, liked):
        action = likes.add if liked else likes.remove
        result = action(user_id=self.users[person].pk, post_id=self.ids[place])
        assert result.changed == self.note(person, place, liked)
        if not self.late_changes and self.ids[place] not in self.untold:
            assert result.like_count == self.truth()[self.ids[place]][0]

    @rule(person=people, place=places, liked=st.booleans())
    def click_and_tell_redis_later(self, person, place, liked):
        tell = steps.commit(self.users[person], self.posts[place], liked=liked)
        if self.note(person, place, liked):
            self.late_changes.append((tell, self.ids[place]))

    @precondition(lambda self: self.late_changes)
    @rule(pick=picks)
    def tell_redis(self, pick):
        tell, post_id = self.late_changes.pop(pick % len(self.late_changes))
        if tell() is None:
            counts.publish([post_id])

    @rule()
    def read_and_publish_later(self):
        self.late_reads.append(ledger.read(self.ids))

    @precondition(lambda self: self.late_reads)
    @rule(pick=picks)
    def publish(self, pick):
        cache.store(self.late_reads.pop(pick % len(self.late_reads)))

    @rule(person=people, place=places)
    def view(self, person, place):
        user, post_id = self.users[person], self.ids[place]
        viewer = viewers.account(user_id=user.pk, key=user.viewer_key)
        recorded = views.record([(post_id, viewer)], now=timezone.now())
        assert recorded == ((user.pk, post_id) not in self.seen)
        self.seen.add((user.pk, post_id))
        if recorded:
            self.untold.add(post_id)

    @rule(person=people)
    def delete_account(self, person):
        gone = {pair for pair in self.liked if pair[0] == self.users[person].pk}
        sql.rows("DELETE FROM feed_user WHERE id = %(id)s", {"id": self.users[person].pk})
        self.users[person] = factories.user()
        self.liked -= gone
        self.untold |= {post_id for _, post_id in gone}

    @rule()
    def flush(self):
        # A read that straddles a flush may be stale until it expires, which is no race but a fault.
        self.late_reads.clear()
        get_redis_connection().flushdb()

    @rule()
    def refresh(self):
        counts.refresh()
        self.untold.clear()

    @rule(damage=st.integers(-2, 2))
    def damage_a_total_and_reconcile(self, damage):
        damaged = Total.objects.filter(pk=self.ids[0]).update(likes=F("likes") + damage)
        result = runs.run(trigger=ReconcileRun.Trigger.COMMAND, post_ids=self.ids)
        in_postgres = [repair for repair in result.repairs if repair.place != "redis"]
        assert len(in_postgres) == bool(damaged and damage)
        assert in_postgres == result.repairs

    @invariant()
    def the_live_count_is_the_truth(self):
        assert {pk: found[:2] for pk, found in counts.live(self.ids).items()} == self.truth()

    @invariant()
    def redis_is_the_truth_once_it_has_been_told(self):
        if not self.late_changes:
            for post_id, cached in cache.read(self.ids).items():
                assert post_id in self.untold or cached[:2] == self.truth()[post_id]


@pytest.mark.django_db(transaction=True)
def test_counts_follow_the_model():
    run_state_machine_as_test(Site, settings=settings(max_examples=40, stateful_step_count=40))
