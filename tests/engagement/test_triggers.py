"""Every way of changing rows is counted, or refused by the database."""

from datetime import timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.models.functions import Now
from django.utils import timezone

from engagement import carried, counts, ledger
from engagement.models import (
    CarriedLikes,
    CarriedViews,
    HourlyTotal,
    LedgerEntry,
    Like,
    Total,
    View,
)
from engagement.reconcile import runs
from engagement.storage import sql
from feed.models import Post, User
from tests import factories

pytestmark = pytest.mark.django_db


def live(post):
    return counts.live([post.pk])[post.pk][:2]


def test_copy_is_counted(post):
    accounts = factories.users(3)
    with connection.cursor().copy("COPY engagement_like (user_id, post_id) FROM STDIN") as copy:
        for account in accounts:
            copy.write_row((account.pk, post.pk))
    assert live(post) == (3, 0)


def test_deleting_accounts_takes_their_likes_out(post):
    likers = factories.likes(post, 4)
    likers[0].delete()
    User.objects.filter(pk=likers[1].pk).delete()
    sql.rows("DELETE FROM feed_user WHERE id = %(id)s", {"id": likers[2].pk})
    assert live(post) == (1, 0)


@pytest.mark.parametrize(
    ("model", "left"),
    [(Like, (5, 13)), (View, (7, 10)), (CarriedViews, (7, 3)), (CarriedLikes, (2, 13))],
)
def test_truncate_is_counted(post, model, left):
    factories.likes(post, 2)
    factories.views(post, 3)
    CarriedViews.objects.create(post=post, views=10)
    CarriedLikes.objects.create(post=post, likes=5)
    ledger.fold()
    sql.rows(f"TRUNCATE {model._meta.db_table}")
    assert live(post) == left


def test_carried_views_are_replaced_and_removed(post):
    factories.views(post, 1)
    CarriedViews.objects.create(post=post, views=100)
    CarriedViews.objects.update(views=70)
    assert live(post) == (0, 71)
    CarriedViews.objects.all().delete()
    assert live(post) == (0, 1)


def test_carried_likes_are_replaced_and_removed_and_are_in_no_hour(post):
    factories.likes(post, 1)
    CarriedLikes.objects.create(post=post, likes=100)
    CarriedLikes.objects.update(likes=70)
    assert (live(post), carried.likes(post.pk)) == ((71, 0), 70)
    ledger.fold()
    assert HourlyTotal.objects.get().likes == 1
    assert not runs.run(trigger="command").repairs
    CarriedLikes.objects.all().delete()
    assert (live(post), carried.likes(post.pk)) == ((1, 0), 0)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE engagement_like SET created_at = now()",
        "UPDATE engagement_view SET signed_in = true",
        "DELETE FROM engagement_view",
    ],
)
def test_changes_that_would_rewrite_history_are_refused(post, statement):
    factories.likes(post, 1)
    factories.views(post, 1)
    with (
        pytest.raises(IntegrityError, match=r"cannot be changed|append-only"),
        transaction.atomic(),
    ):
        sql.rows(statement)


def test_plain_sql_cannot_like_for_a_suspended_account(user, post):
    User.objects.filter(pk=user.pk).update(suspended_at=Now())
    with pytest.raises(IntegrityError, match="suspended"):
        Like.objects.create(user=user, post=post)


def test_a_deleted_post_takes_its_rows_and_breaks_no_later_fold(post):
    other = factories.post()
    for target in (post, other):
        factories.likes(target, 2)
        factories.views(target, 2)
    ledger.fold()
    Post.objects.filter(pk=post.pk).delete()
    ledger.fold()
    ledger.sweep(range(1, sql.MAX_ID))
    assert Like.objects.count() == View.objects.count() == 2
    assert not LedgerEntry.objects.exists()
    for model in (Total, HourlyTotal):
        assert list(model.objects.values_list("post_id", "likes", "views")) == [(other.pk, 2, 2)]


def test_an_unlike_takes_back_from_the_hour_of_the_like(post):
    earlier = timezone.now() - timedelta(hours=30)
    likers = factories.likes(post, 3, created_at=earlier)
    factories.likes(post, 4, created_at=None)
    ledger.fold()
    Like.objects.filter(user=likers[0]).delete()
    ledger.fold()
    assert list(HourlyTotal.objects.values_list("hour", "likes")) == [
        (earlier.replace(minute=0, second=0, microsecond=0), 2)
    ]
    assert Total.objects.get().likes == 6
