import contextlib
import functools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engagement import counts, likes
from engagement.models import Like, View
from engagement.storage import sql
from feed.counting import events
from feed.models import Mute
from feed.moderation import decisions
from feed.moderation.models import Decision
from feed.posts import posts as writing
from tests import factories
from tests.engagement.steps import elsewhere, waiting
from tests.feed.api.client import Api
from tests.stack import wait_for

committing = pytest.mark.django_db(transaction=True)


@pytest.fixture
def send(db):
    backend = Api(factories.user(), service=True)

    def send(events):
        response = backend.post("events/", {"events": events})
        assert response.status_code == 200, response.content
        return response.json()

    return send


@pytest.fixture
def moderate(db):
    moderator = factories.user(is_staff=True, is_superuser=True)

    def take(kind, ids):
        assert decisions.take(kind, moderator=moderator, ids=ids, reason="A ring").finished

    return take


def event(kind, user, post):
    return {"type": kind, "user": user.username, "post": post.pk}


def test_only_the_likes_that_a_block_stops_are_rejected(send, user, post):
    other_post, other_user = factories.post(), factories.user()
    Like.objects.create(user=user, post=post)
    Mute.objects.create(user=post.author, target=user, kind=Mute.Kind.BLOCK)
    batch = [event(kind, user, post) for kind in ("unlike", "like", "view")]
    batch += [event("like", user, other_post), event("like", other_user, post)]
    rejected = [{"index": 1, "reason": events.BLOCKED}]
    assert send(batch) == {"changed": 4, "unchanged": 0, "rejected": rejected}
    assert list(post.likes.values_list("user", flat=True)) == [other_user.pk]


@committing
def test_a_batch_shows_in_lists_at_once_and_is_safe_to_send_again(send, guest, user, post):
    assert guest.read("posts/")["results"][0]["like_count"] == 0
    stranger = {"type": "view", "viewer": "device-1", "post": post.pk}
    batch = [event("like", user, post), event("view", user, post), stranger, stranger]
    assert send(batch) == {"changed": 3, "unchanged": 1, "rejected": []}
    assert send(batch) == {"changed": 0, "unchanged": 4, "rejected": []}
    [card] = guest.read("posts/")["results"]
    assert (card["like_count"], card["view_count"], card["counts"]) == (1, 2, "display")


def test_a_relayed_event_and_a_direct_one_are_the_same_like_or_view(send, member, post):
    member.post(f"posts/{post.pk}/like/")
    member.view(post)
    shouted = {"user": member.user.username.upper()}
    batch = [event(kind, member.user, post) | shouted for kind in ("like", "view")]
    assert send(batch) == {"changed": 0, "unchanged": 2, "rejected": []}


def test_a_viewer_cannot_pass_for_the_account_of_that_name(send, user, post):
    send([event("view", user, post), {"type": "view", "viewer": user.username, "post": post.pk}])
    assert sorted(View.objects.values_list("signed_in", flat=True)) == [False, True]


def test_bad_events_are_rejected_by_index_and_the_rest_apply(send, user, post):
    good = event("like", user, post)
    view = {"type": "view", "post": post.pk}
    bad = [
        (None, "JSON object"),
        ([good], "JSON object"),
        (good | {"type": "toggle"}, "`type`"),
        (good | {"type": ["like"]}, "`type`"),
        *((good | {"post": pk}, "`post`") for pk in (0, True, "1", 1.5, 2**63, None)),
        (good | {"post": sql.MAX_ID}, "no such post"),
        (event("view", user, factories.post(hidden_at=timezone.now())), "no such post"),
        (event("like", factories.user(suspended_at=timezone.now()), post), "no such account"),
        (event("view", factories.user(deleted_at=timezone.now()), post), "no such account"),
        *((good | {"user": name}, "no such account") for name in ("nobody", "a\0", "a b", "")),
        (good | {"user": 5}, "`user`"),
        (view, "`user`"),
        (good | {"viewer": "x"}, "Only a view"),
        (view | {"user": user.username, "viewer": "x"}, "in place of"),
        *((view | {"viewer": name}, "`viewer`") for name in ("", "x" * 201, 5)),
    ]
    result = send([good, *(sent for sent, _ in bad), event("view", user, post)])
    assert (result["changed"], result["unchanged"]) == (2, 0)
    assert [rejection["index"] for rejection in result["rejected"]] == [*range(1, len(bad) + 1)]
    for rejection, (_, cause) in zip(result["rejected"], bad, strict=True):
        assert cause in rejection["reason"]
    assert counts.for_post(post.pk)[:2] == (1, 1)


def test_batches_have_the_effect_of_their_events_one_by_one(db):
    users = factories.users(3)
    posts = [factories.post(users[0]), factories.post()]
    one_event = st.tuples(*map(st.sampled_from, (events.TYPES, users, posts)))

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.lists(one_event, max_size=20), min_size=1, max_size=3))
    @transaction.atomic
    def check(batches):
        liked, seen = set(), set()
        for batch in batches:
            changed = 0
            for kind, user, post in batch:
                before = len(liked), len(seen)
                if kind != "view":
                    (liked.add if kind == "like" else liked.discard)((user.pk, post.pk))
                elif user != post.author:
                    seen.add((user.pk, post.pk))
                changed += before != (len(liked), len(seen))
            result = events.apply([event(*each) for each in batch])
            assert result == {
                "changed": changed,
                "unchanged": len(batch) - changed,
                "rejected": [],
            }
        assert set(Like.objects.values_list("user", "post")) == liked
        assert View.objects.count() == len(seen)
        transaction.set_rollback(True)

    check()


def test_a_thousand_events_take_as_many_queries_as_three(send, post, django_assert_num_queries):
    users = factories.users(1000)
    batch = [event(events.TYPES[n % 3], user, post) for n, user in enumerate(users)]
    for size in (3, 1000):
        with django_assert_num_queries(8):  # Two of them stand for BEGIN and COMMIT.
            send(batch[:size])


def test_a_batch_that_fails_midway_leaves_nothing(user, post, monkeypatch):
    monkeypatch.setattr(events.views, "RECORD", "SELECT 1 / 0")
    with pytest.raises(Exception, match="division by zero"):
        events.apply([event("like", user, post), event("view", user, post)])
    assert not Like.objects.exists()


@committing
def test_overlapping_batches_suspensions_and_single_likes_never_deadlock(moderate):
    users, posts = factories.users(40), factories.posts(4)
    rounds = range(12)

    def batches(seed):
        chance = random.Random(seed)
        for round_number in rounds:
            batch = [
                event(chance.choice(events.TYPES), user, post) for user in users for post in posts
            ]
            batch += [
                {"type": "view", "viewer": f"{round_number} {n}", "post": post.pk}
                for n in range(10)
                for post in posts
            ]
            chance.shuffle(batch)
            events.apply(batch)

    def singles(seed):
        chance = random.Random(seed)
        for _ in range(150):
            change = chance.choice([likes.add, likes.remove])
            with contextlib.suppress(likes.AccountInactive):
                change(user_id=chance.choice(users).pk, post_id=chance.choice(posts).pk)

    def suspensions(seed):
        chance = random.Random(seed)
        for _ in rounds:
            ring = [user.pk for user in chance.sample(users, 8)]
            moderate(Decision.Kind.SUSPEND, ring)
            assert not Like.objects.filter(user__in=ring).exists()
            moderate(Decision.Kind.UNSUSPEND, ring)

    workers = [batches] * 4 + [singles] * 3 + [suspensions]
    factories.at_once(*(functools.partial(work, seed) for seed, work in enumerate(workers)))
    for post in posts:
        rows = Like.objects.filter(post=post).count(), View.objects.filter(post=post).count()
        assert counts.for_post(post.pk)[:2] == rows


@committing
def test_a_batch_that_meets_a_suspension_under_way_rejects_that_account(moderate, user, post):
    other = factories.user()
    batch = [event("like", user, post), event("like", other, post)]
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        moderate(Decision.Kind.SUSPEND, [user.pk])
        result = elsewhere(pool, lambda: events.apply(batch))
        wait_for(waiting)
    assert result.result()["rejected"] == [{"index": 0, "reason": events.NO_ACCOUNT}]
    assert Like.objects.get().user == other


@committing
def test_a_batch_and_the_return_of_parked_likes_never_deadlock(user):
    posts = factories.posts(3)
    for post in reversed(posts):
        likes.add(user_id=user.pk, post_id=post.pk)
    likes.park([user.pk])
    batch = [event("like", user, post) for post in posts]
    # An open like on the middle post stops each of the two halfway through its rows.
    with ThreadPoolExecutor(2) as pool, transaction.atomic():
        likes.add(user_id=user.pk, post_id=posts[1].pk)
        returned = elsewhere(pool, lambda: likes.unpark([user.pk]))
        wait_for(lambda: waiting() == 1)
        result = elsewhere(pool, lambda: events.apply(batch))
        wait_for(lambda: waiting() == 2)
    assert len(returned.result()) == 2  # The open like brought its own back.
    assert result.result()["rejected"] == []
    assert Like.objects.count() == 3


@committing
def test_a_batch_does_not_wait_for_an_edit_of_its_post(user, post):
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        writing.edit(user_id=post.author_id, post_id=post.pk, body="Still typing")
        result = elsewhere(pool, lambda: events.apply([event("like", user, post)]))
        assert result.result(timeout=30)["changed"] == 1
