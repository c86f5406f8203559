from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from django.core.exceptions import ValidationError
from django.db.models.functions import Now
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engagement import likes
from feed.accounts import follows, totals
from feed.models import Post
from feed.posts import cards, likers, timelines
from tests import factories

pytestmark = pytest.mark.django_db

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def pages(timeline, limit):
    found = [timeline(limit=limit)]
    while found[-1].next_cursor:
        found.append(timeline(limit=limit, cursor=found[-1].next_cursor))
    return [page.ids for page in found]


def flat(timeline, limit):
    return [post_id for page in pages(timeline, limit) for post_id in page]


def test_tied_times_neither_skip_nor_repeat():
    factories.posts(1200, created_at=NOON)
    factories.posts(5, created_at=NOON - timedelta(days=1))
    assert len(pages(timelines.latest, 50)) == 25
    assert len(set(flat(timelines.latest, 50))) == 1205


def test_posts_from_before_1970_are_paged_too():
    old = [factories.post(created_at=NOON.replace(year=year)).pk for year in (2005, 1969, 1901)]
    assert flat(timelines.latest, 1) == old


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    written=st.lists(st.tuples(st.integers(0, 5), st.integers(0, 9), st.booleans()), max_size=60),
    followed=st.sets(st.integers(0, 5)),
    limit=st.integers(1, 4),
    totalled=st.booleans(),
)
def test_following_lists_exactly_the_followed_authors_visible_posts(
    written, followed, limit, totalled
):
    reader, *authors = factories.users(7)
    Post.objects.bulk_create(
        Post(
            author=authors[author],
            body="text",
            created_at=NOON + timedelta(seconds=second),
            hidden_at=None if visible else NOON,
        )
        for author, second, visible in written
    )
    for author in followed:
        follows.add(follower_id=reader.pk, followed_id=authors[author].pk)
    if totalled:
        totals.refresh()
    expected = Post.objects.filter(author__followers__follower=reader, visible=True)
    assert flat(partial(timelines.following, reader_id=reader.pk), limit) == list(
        expected.order_by("-created_at", "-id").values_list("pk", flat=True)
    )


def test_liked_posts_come_in_the_order_they_were_liked(user):
    first, second, hidden = factories.posts(3)
    for post in (second, hidden, first):
        likes.add(user_id=user.pk, post_id=post.pk)
    Post.objects.filter(pk=hidden.pk).update(hidden_at=Now())
    assert pages(partial(timelines.liked, reader_id=user.pk), 1) == [[first.pk], [second.pk]]


def test_the_liker_list_is_as_long_as_the_count(post):
    accounts = factories.likes(post, 3)
    first, cursor = likers.page(post_id=post.pk, limit=2)
    rest, end = likers.page(post_id=post.pk, limit=2, cursor=cursor)
    assert [liker["username"] for liker in first + rest] == [a.username for a in accounts[::-1]]
    assert end is None


@pytest.mark.parametrize(
    "cursor", ["x", "1", "1_2_3", "1_", "9" * 19 + "_1", "1_" + "9" * 19, "\0"]
)
def test_a_cursor_that_was_not_given_out_is_refused(cursor):
    with pytest.raises(ValidationError, match="cursor"):
        timelines.latest(cursor=cursor)


def test_cards_keep_the_order_and_leave_out_what_is_not_visible(user):
    first, hidden, last = factories.posts(3)
    likes.add(user_id=user.pk, post_id=first.pk)
    Post.objects.filter(pk=hidden.pk).update(hidden_at=Now())
    found = cards.for_list([last.pk, hidden.pk, 0, first.pk], reader_id=user.pk)
    assert [(card.id, card.like_count, card.liked) for card in found] == [
        (last.pk, 0, False),
        (first.pk, 1, True),
    ]
