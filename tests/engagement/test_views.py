from datetime import timedelta
from functools import partial

import pytest
from django.db.models.functions import Now
from django.utils import timezone

from engagement import counts, viewers, views
from engagement.models import DailySalt, HourlyTotal
from tests import factories

pytestmark = pytest.mark.django_db


def as_viewer(user):
    return viewers.account(user_id=user.pk, key=user.viewer_key)


def test_a_viewer_counts_once_a_utc_day(user, post):
    evening = timezone.now().replace(hour=23, minute=59)
    moments = [evening - timedelta(hours=23), evening, evening + timedelta(minutes=1)]
    assert [views.record([(post.pk, as_viewer(user))], now=now) for now in moments] == [1, 0, 1]


def test_only_visible_posts_by_others_are_counted(user, post):
    own, hidden = factories.post(user), factories.post(hidden_at=Now())
    seen = [(pk, as_viewer(user)) for pk in (own.pk, hidden.pk, 0, post.pk, post.pk)]
    assert views.record(seen, now=timezone.now()) == 1
    assert counts.for_post(post.pk).views == 1


def test_signed_in_views_are_kept_apart(user, post):
    now = timezone.now()
    others = [viewers.guest(network="192.0.2.1", agent="a", now=now)]
    others.append(viewers.relayed(name="192.0.2.1", now=now))
    views.record([(post.pk, viewer) for viewer in (as_viewer(user), *others)], now=now)
    counts.refresh()
    assert HourlyTotal.objects.values_list("views", "signed_in_views").get() == (3, 1)


def test_one_address_is_at_most_256_viewers():
    guest = partial(viewers.guest, network="192.0.2.1", now=timezone.now())
    assert 250 < len({guest(agent=f"Browser {number}") for number in range(5000)}) <= 256


def test_yesterdays_guest_cannot_be_recognised_once_the_salt_is_gone():
    guest = partial(viewers.guest, network="192.0.2.1", agent="Browser")
    yesterday = timezone.now() - timedelta(days=1)
    before, today = guest(now=yesterday), guest(now=timezone.now())
    viewers.forget_old_salts()
    assert [salt.day for salt in DailySalt.objects.all()] == [timezone.now().date()]
    assert guest(now=timezone.now()) == today != before
    assert guest(now=yesterday) != before


@pytest.mark.django_db(transaction=True)
def test_batches_in_opposite_orders_do_not_deadlock():
    targets = factories.posts(100)
    seen = [(post.pk, as_viewer(user)) for user in factories.users(30) for post in targets]
    batches = [partial(views.record, order, now=timezone.now()) for order in (seen, seen[::-1])]
    assert sum(factories.at_once(*batches * 2)) == 3000
