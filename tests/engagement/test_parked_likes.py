"""Likes and unlikes that meet a suspension or its undo, forced step by step with real commits."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engagement import counts, likes
from engagement.models import Like, ParkedLike
from engagement.storage import sql
from feed.counting import events
from feed.moderation import suspension
from tests import factories
from tests.engagement.steps import elsewhere, waiting
from tests.stack import wait_for

pytestmark = pytest.mark.django_db(transaction=True)


def singly(user, post, liked):
    return (likes.add if liked else likes.remove)(user_id=user.pk, post_id=post.pk).changed


def in_a_batch(user, post, liked):
    event = {"type": "like" if liked else "unlike", "user": user.username, "post": post.pk}
    result = events.apply([event])
    if result["rejected"]:
        raise likes.AccountInactive
    return bool(result["changed"])


either_way = pytest.mark.parametrize("send", [singly, in_a_batch])


@pytest.fixture
def like(user, post):
    return Like.objects.create(user=user, post=post, created_at=timezone.now() - timedelta(days=3))


@contextmanager
def overtaken(call):
    """Yields a function that starts the call. The block commits once that has ended or waits."""

    def start():
        started = elsewhere(pool, call)
        wait_for(lambda: started.done() or waiting())
        return started

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        yield start


@either_way
def test_an_unlike_that_meets_the_undo_of_its_like_stays(user, post, like, send):
    likes.park([user.pk])
    with overtaken(partial(send, user, post, liked=False)) as start:
        likes.unpark([user.pk])
        changed = start()
    assert changed.result()
    assert not Like.objects.exists()
    assert counts.for_list([post.pk])[post.pk].likes == 0


@either_way
@pytest.mark.parametrize("undo_has_it", [True, False])
def test_liking_a_parked_like_again_keeps_the_first(user, post, like, send, undo_has_it):
    likes.park([user.pk])
    counts.for_list([post.pk])
    with overtaken(partial(send, user, post, liked=True)) as start:
        likes.unpark([user.pk], limit=int(undo_has_it))
        changed = start()
    assert not changed.result()
    assert list(Like.objects.values_list("pk", "created_at")) == [(like.pk, like.created_at)]
    assert not ParkedLike.objects.exists()
    assert counts.for_list([post.pk])[post.pk].likes == 1


@either_way
def test_only_a_like_that_comes_back_is_quiet(user, send):
    undone, liked_again, new = posts = factories.posts(3)
    for post in (undone, liked_again):
        send(user, post, liked=True)
    likes.park([user.pk])
    for post in (liked_again, new):
        send(user, post, liked=True)
    likes.unpark([user.pk])
    assert [Like.objects.get(post=post).quiet for post in posts] == [True, True, None]


@either_way
def test_an_unlike_that_meets_the_parking_of_its_like_is_refused(user, post, like, send):
    suspension.mark([user.pk], suspended_at=timezone.now())
    with overtaken(partial(send, user, post, liked=False)) as start:
        likes.park([user.pk])
        changed = start()
    with pytest.raises(likes.AccountInactive):
        changed.result()
    assert ParkedLike.objects.get().like_id == like.pk


@either_way
def test_an_undo_holds_up_only_the_likes_that_it_is_moving(user, post, like, send):
    later, new, stranger = factories.post(), factories.post(), factories.user()
    Like.objects.create(user=user, post=later)
    likes.park([user.pk])
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        suspension._lock_accounts([user.pk])
        assert likes.unpark([user.pk], limit=1) == [post.pk]
        for write in [(stranger, post, True), (user, new, True), (user, later, False)]:
            assert elsewhere(pool, partial(send, *write)).result(timeout=30)


@pytest.mark.parametrize("move", [likes.park, likes.unpark])
def test_an_unlike_does_not_make_a_batch_look_like_the_last(user, move):
    posts = factories.posts(4)
    Like.objects.bulk_create(Like(user=user, post=post) for post in posts)
    if move is likes.unpark:
        likes.park([user.pk])
    with overtaken(partial(move, [user.pk], limit=2)) as start:
        singly(user, posts[0], liked=False)
        moved = start()
    assert len(moved.result()) == 2


def test_an_ordinary_like_or_unlike_is_one_statement(user, post, django_assert_num_queries):
    for liked in (True, True, False, False):
        with django_assert_num_queries(1), pytest.MonkeyPatch.context() as patch:
            patch.setattr(counts, "likes_after", lambda **change: 0)
            singly(user, post, liked)


def test_a_like_planned_while_nothing_was_parked_reads_no_parked_likes_of_others(user, post):
    read = """
        SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
        WHERE relname = 'engagement_parkedlike'
    """
    sql.rows("VACUUM ANALYZE engagement_parkedlike")
    for liked in (True, False) * 12:
        singly(user, post, liked)
    likes.park([liker.pk for liker in factories.likes(post, 300)])
    with transaction.atomic():
        before = sql.rows(read)
        assert singly(user, post, liked=True)
        assert singly(user, post, liked=False)
        assert sql.rows(read) == before


writes = st.tuples(st.sampled_from([singly, in_a_batch]), st.integers(0, 2), st.booleans())


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(writes | st.sampled_from(["suspend or undo", "move one"]), min_size=8))
def test_half_done_suspensions_and_undos_never_change_what_an_account_likes(steps):
    user, posts = factories.user(), factories.posts(3)
    Like.objects.bulk_create(Like(user=user, post=post) for post in posts)
    likes.park([user.pk])
    liked, suspended = {post.pk for post in posts}, False
    for step in steps:
        if step == "suspend or undo":
            suspended = not suspended
            suspension.mark([user.pk], suspended_at=timezone.now() if suspended else None)
        elif step == "move one":
            (likes.park if suspended else likes.unpark)([user.pk], limit=1)
        elif not suspended:
            send, place, wanted = step
            assert send(user, posts[place], wanted) == (wanted != (posts[place].pk in liked))
            (liked.add if wanted else liked.discard)(posts[place].pk)
    suspension.mark([user.pk], suspended_at=None)
    suspension.settle([user.pk])
    assert set(user.likes.values_list("post", flat=True)) == liked
