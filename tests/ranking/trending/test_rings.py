from datetime import timedelta

import pytest
from django.utils import timezone

from engagement.models import Like
from feed import deletion
from feed.models import Post, User
from ranking.models import Discount, Ring
from ranking.trending import rings, samples, trending
from tests import factories
from tests.rings import Plan, community

pytestmark = pytest.mark.django_db

OLD = Plan(days_old=60)


@pytest.fixture
def honest():
    return community()


def top(limit=20):
    trending.recompute()
    return trending.page(limit=limit).ids


def listed():
    return set(rings.members().values_list("user_id", flat=True))


@pytest.mark.parametrize(
    "plan",
    [
        Plan(),
        Plan(hours=120),
        OLD,
        OLD._replace(accounts=40),
        OLD._replace(accounts=20, likes=10),
        OLD._replace(honest_likes=15),
        OLD._replace(views=True, guest_views=100),
        OLD._replace(extras=100),
        OLD._replace(accounts=20, authors=10, mutual=False),
    ],
    ids=["new", "slow", "old", "large", "sparse", "mixed", "views", "extras", "one-way"],
)
def test_a_ring_is_listed_as_one_group_and_wins_at_most_two_places(honest, plan):
    members, posts = plan.run()

    assert len(posts.intersection(top())) <= 2
    assert listed() == {member.pk for member in members}
    assert rings.listed().count() == 1


@pytest.mark.parametrize(
    "plan",
    [
        Plan(accounts=110, authors=10, mutual=False, likes=2),
        Plan(accounts=100, authors=10, likes=0, views=True, guest_views=100),
        OLD._replace(accounts=7, groups=2),
        OLD._replace(rehearsed=True),
    ],
    ids=["thin", "views", "small", "rehearsed"],
)
def test_a_group_that_might_be_innocent_has_two_places_and_is_not_listed(honest, plan):
    _, posts = plan.run()

    assert len(posts.intersection(top())) == 2
    assert posts <= set(trending.page(limit=100).ids)
    assert not listed()


def test_a_post_that_brings_in_new_members_leads_whatever_a_ring_does(honest, post):
    Plan(accounts=40).run()
    fans = factories.likes(post, 30)

    assert top()[0] == post.pk
    assert not listed() & {fan.pk for fan in fans}


def test_new_members_who_go_on_to_like_the_same_few_posts_are_no_ring(honest, post):
    fans = factories.likes(post, 100)
    Like.objects.bulk_create(
        Like(user=fan, post_id=pk) for fan in fans for pk in sorted(honest)[:3]
    )

    assert post.pk in top(4)
    assert not listed()


def test_a_post_trends_even_if_those_whom_it_brought_in_look_like_a_ring(honest, post):
    members, _ = Plan(accounts=20, likes=6).run()
    Like.objects.bulk_create(Like(user=member, post=post) for member in members)

    assert top()[0] == post.pk


def test_new_members_count_in_full_where_as_many_old_ones_agree(honest):
    for post in (factories.post() for _ in range(4)):
        factories.likes(post, 5)
        old = factories.users(5, created_at=timezone.now() - timedelta(days=30))
        Like.objects.bulk_create(Like(user=user, post=post) for user in old)

    assert not honest & set(top(4))
    assert not Discount.objects.exists()


@pytest.mark.parametrize("plan", [Plan(), Plan(accounts=30, likes=6), Plan(groups=2)])
def test_a_site_where_everyone_is_new_trends(plan):
    _, posts = plan.run()

    assert len(posts.intersection(top())) == 20
    assert not listed()


def test_a_ring_is_found_inside_a_site_where_everyone_writes_and_likes():
    members, theirs = Plan(accounts=60, days_old=100, likes=12).run()
    ring, posts = Plan(days_old=10, honest_likes=5).run()
    Like.objects.create(user=members[0], post_id=min(posts))

    assert set(top()) <= theirs
    assert listed() == {member.pk for member in ring}


def test_old_friends_are_neither_listed_nor_discounted(honest):
    _, posts = OLD._replace(accounts=6, rehearsed=True).run()

    assert len(posts.intersection(top())) == 12
    assert not listed()
    assert not Discount.objects.exists()


def test_a_group_that_others_like_too_is_no_ring(honest):
    _, posts = OLD.run()
    for post_id in posts:
        fans = factories.users(7, created_at=timezone.now() - timedelta(days=30))
        Like.objects.bulk_create(Like(user=fan, post_id=post_id) for fan in fans)

    assert set(top()) == posts
    assert not listed()


def test_a_ring_cannot_pull_a_post_down_by_liking_it(honest, monkeypatch):
    monkeypatch.setattr(samples, "ROWS_PER_POST", 20)
    post = factories.post()
    fans = factories.users(100, created_at=timezone.now() - timedelta(days=30))
    earlier = timezone.now() - timedelta(hours=12)
    Like.objects.bulk_create(Like(user=fan, post=post, created_at=earlier) for fan in fans)
    ring, _ = Plan().run()
    Like.objects.bulk_create(Like(user=member, post=post) for member in ring)

    assert top()[0] == post.pk
    assert post.author_id not in listed()


def test_a_ring_larger_than_the_sample_gains_nothing(honest, monkeypatch):
    monkeypatch.setattr(samples, "ROWS_PER_POST", 10)
    monkeypatch.setattr(trending, "CANDIDATES", 30)
    Plan(accounts=40).run()

    assert len(honest.intersection(top())) >= 18


def test_deleted_accounts_views_do_not_vouch_for_new_ones(honest, monkeypatch):
    monkeypatch.setattr(samples, "ROWS_PER_POST", 90)
    members, posts = Plan(accounts=200, authors=3, likes=0, views=True).run()
    deletion.close_accounts([member.pk for member in members[100:]])

    assert len(posts.intersection(top())) == 2


def test_an_account_shares_ten_likes_among_all_that_it_likes(honest):
    busy = factories.users(2, created_at=timezone.now() - timedelta(days=30))
    posts = [factories.post(author) for author in factories.users(40)]
    Like.objects.bulk_create(Like(user=user, post=post) for user in busy for post in posts)
    top()

    assert trending.explain(posts[0].pk).share == pytest.approx(10 / 40)


def test_what_is_left_of_a_ring_stays_listed_until_it_is_forgotten(honest):
    members, posts = Plan().run()
    top()
    User.objects.filter(pk__in=[m.pk for m in members[:7]]).update(suspended_at=timezone.now())
    Post.objects.filter(author__in=members[:7]).update(author_suspended=True)
    Like.objects.filter(user__in=members[:7]).delete()

    assert not posts.intersection(top(100))
    assert listed() == {member.pk for member in members[7:]}
    Ring.objects.update(seen_at=timezone.now() - rings.KEPT_FOR - timedelta(minutes=1))
    top()
    assert not listed()
