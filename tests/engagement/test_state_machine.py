"""Counts against a plain model, under any order of writes, faults and jobs."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from unittest import mock

import pytest
from django.core.exceptions import ValidationError
from django.db.models import F
from django.test import override_settings
from django.utils import timezone
from django_redis import get_redis_connection
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from engagement import cache, counts, days, ledger, likes, rollup, viewers, views
from engagement.models import CarriedLikes, Horizon, Like, ReconcileRun, Total
from engagement.reconcile import runs
from engagement.storage import sql
from feed import deletion
from feed.models import Post, User
from feed.moderation import suspension
from feed.posts import posts
from tests import factories
from tests.engagement import steps

people, places, picks = st.integers(0, 3), st.integers(0, 1), st.integers(0, 99)
# In hours. They share days, lie on both sides of each limit, and fill two rows of days.
ages = st.sampled_from([30, 75, 76, 250, 251, 260, 500, 501, 1000, 30_000])
batches = st.sampled_from([1000, 3, 1])


@dataclass
class Reply:
    author: User
    above: list[int]
    hidden: bool = False
    deleted: bool = False


class Site(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.users, self.posts = factories.users(4), factories.posts(2)
        self.roots = [post.pk for post in self.posts]
        self.replies, self.suspended = {}, set()
        self.liked, self.seen = set(), set()
        self.late_changes, self.late_reads = [], []
        # Posts that changed without Redis being told, since the last refresh.
        self.untold = set()
        self.carried = Counter()
        # When each like was given, and the views of the past by post, time and `signed_in`.
        self.liked_at, self.old_views = {}, Counter()
        self.start = timezone.now()
        # The site starts young, and time passes as the limits shrink.
        Horizon.objects.all().delete()
        self.limits = override_settings(KEEP_HOUR_DAYS=60, KEEP_VIEW_DAYS=None)
        self.limits.enable()

    def teardown(self):
        self.limits.disable()

    @property
    def ids(self):
        return self.roots + [pk for pk, reply in self.replies.items() if not reply.deleted]

    def is_visible(self, post_id):
        reply = self.replies.get(post_id)
        return not (reply and (reply.hidden or reply.deleted or reply.author in self.suspended))

    def truth(self):
        away = {user.pk for user in self.suspended}
        liked = Counter(post for user, post in self.liked if user not in away) + self.carried
        seen = Counter(post for _, post in self.seen)
        seen.update(post for post, _, _ in self.old_views.elements())
        answered = Counter(
            post
            for pk, reply in self.replies.items()
            if self.is_visible(pk)
            for post in reply.above
        )
        return {pk: (liked[pk], seen[pk], answered[pk]) for pk in self.ids}

    def pick_reply(self, pick):
        return list(self.replies.items())[pick % len(self.replies)]

    def note(self, person, place, liked):
        pair = (self.users[person].pk, self.ids[place])
        changed = (pair in self.liked) != liked
        (self.liked.add if liked else self.liked.discard)(pair)
        if changed:
            self.liked_at.pop(pair, None)
        return changed

    @initialize(
        liked=st.lists(st.tuples(people, places, ages), min_size=2, max_size=6),
        seen=st.lists(st.tuples(places, ages, st.booleans()), min_size=4, max_size=10),
    )
    def begin_with_a_past(self, liked, seen):
        for like in liked:
            self.like_in_the_past(*like)
        for place, age, signed_in in seen:
            self.view_in_the_past(place, age, 2, signed_in)
        self.refresh()

    @rule(person=people, place=places, liked=st.booleans())
    def click(self, person, place, liked):
        if self.users[person] in self.suspended:
            return
        action = likes.add if liked else likes.remove
        result = action(user_id=self.users[person].pk, post_id=self.ids[place])
        assert result.changed == self.note(person, place, liked)
        if not self.late_changes and self.ids[place] not in self.untold:
            assert result.like_count == self.truth()[self.ids[place]][0]

    @rule(person=people, place=places, liked=st.booleans())
    def click_and_tell_redis_later(self, person, place, liked):
        if self.users[person] in self.suspended:
            return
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

    @rule(person=people, place=places, age=ages)
    def like_in_the_past(self, person, place, age):
        user, post_id = self.users[person], self.ids[place]
        if user not in self.suspended and self.note(person, place, True):
            at = self.liked_at[user.pk, post_id] = self.start - timedelta(hours=age)
            Like.objects.create(user=user, post_id=post_id, created_at=at)
            self.untold.add(post_id)

    @rule(place=places, age=ages, count=st.integers(1, 3), signed_in=st.booleans())
    def view_in_the_past(self, place, age, count, signed_in):
        at = self.start - timedelta(hours=age)
        factories.views(self.posts[place], count, at=at, signed_in=signed_in)
        self.old_views[self.ids[place], at, signed_in] += count
        self.untold.add(self.ids[place])

    @rule(place=places, total=st.integers(0, 3))
    def carry_likes(self, place, total):
        CarriedLikes.objects.update_or_create(post=self.posts[place], defaults={"likes": total})
        self.carried[self.ids[place]] = total
        self.untold.add(self.ids[place])

    @rule(hour_days=st.sampled_from([15, 8]), batch=batches)
    def merge_one_batch(self, hour_days, batch):
        with override_settings(KEEP_HOUR_DAYS=hour_days), mock.patch.object(days, "ROWS", batch):
            days.merge(seconds=0)

    @rule(view_days=st.sampled_from([2, 10, 30]), merged=batches, batch=batches)
    def roll_up_one_batch(self, view_days, merged, batch):
        with override_settings(KEEP_VIEW_DAYS=view_days), mock.patch.object(rollup, "ROWS", batch):
            self.merge_one_batch(8, merged)
            rollup.run(seconds=0)

    @rule(person=people, pick=picks)
    def reply(self, person, pick):
        author, everything = self.users[person], [*self.roots, *self.replies]
        if author in self.suspended:
            return
        parent = everything[-1 - pick % len(everything)]
        if not self.is_visible(parent):
            with pytest.raises(ValidationError, match="no longer there"):
                posts.create(author_id=author.pk, body="A reply", reply_to=parent)
            return
        post = posts.create(author_id=author.pk, body="A reply", reply_to=parent)
        above = self.replies[parent].above if parent in self.replies else []
        self.replies[post.pk] = Reply(author, [*above, parent])

    @precondition(lambda self: self.replies)
    @rule(pick=picks)
    def hide_or_restore(self, pick):
        pk, reply = self.pick_reply(pick)
        reply.hidden = not reply.hidden
        Post.objects.filter(pk=pk).update(hidden_at=timezone.now() if reply.hidden else None)
        self.untold.update(reply.above)

    @precondition(lambda self: self.replies)
    @rule(pick=picks, purge=st.booleans())
    def delete_reply(self, pick, purge):
        pk, reply = self.pick_reply(pick)
        posts.delete_many([pk])
        reply.deleted = True
        while purge and deletion.purge_batch():
            pass

    @rule(person=people)
    def suspend_or_undo(self, person):
        user = self.users[person]
        self.suspended ^= {user}
        suspension.mark([user.pk], suspended_at=timezone.now() if user in self.suspended else None)
        assert suspension.settle([user.pk], seconds=60)

    @rule(person=people)
    def delete_account(self, person):
        for reply in self.replies.values():
            if reply.author == self.users[person]:
                reply.deleted = True
                self.untold.update(reply.above)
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

    @rule(pick=picks, column=st.sampled_from(["likes", "replies"]), damage=st.integers(-2, 2))
    def damage_a_total_and_reconcile(self, pick, column, damage):
        total = Total.objects.filter(pk=self.ids[pick % len(self.ids)])
        damaged = total.update(**{column: F(column) + damage})
        result = runs.run(trigger=ReconcileRun.Trigger.COMMAND, post_ids=self.ids)
        in_postgres = [repair for repair in result.repairs if repair.place != "redis"]
        assert len(in_postgres) == bool(damaged and damage)
        assert in_postgres == result.repairs

    @invariant()
    def the_live_count_is_the_truth(self):
        live = counts.live(self.ids).items()
        assert {pk: (n.likes, n.views, n.replies) for pk, n in live} == self.truth()

    @invariant()
    def the_history_is_the_truth(self):
        """Of the past: what is liked or viewed now is dated by the database."""
        away, since = {user.pk for user in self.suspended}, days.hours_since()
        events = [
            (post, at, (1, 0, 0))
            for (user, post), at in self.liked_at.items()
            if (user, post) in self.liked and user not in away
        ] + [(post, at, (0, 1, signed_in)) for post, at, signed_in in self.old_views.elements()]
        expected = {}
        for post, at, numbers in events:
            hour = at.replace(minute=0, second=0, microsecond=0)
            key = post, steps.midnight(at) if at < since else hour
            expected[key] = tuple(map(sum, zip(expected.get(key, (0, 0, 0)), numbers, strict=True)))
        lately = self.start - timedelta(hours=2)
        found = steps.history(self.roots).items()
        assert {key: numbers for key, numbers in found if key[1] < lately} == expected

    @invariant()
    def redis_is_the_truth_once_it_has_been_told(self):
        if not self.late_changes:
            for post_id, cached in cache.read(self.ids).items():
                assert post_id in self.untold or cached[:3] == self.truth()[post_id]


@pytest.mark.django_db(transaction=True)
def test_counts_follow_the_model():
    run_state_machine_as_test(Site, settings=settings(max_examples=40, stateful_step_count=40))
