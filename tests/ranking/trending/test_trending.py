from datetime import UTC, datetime, timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from engagement import counts, likes
from engagement.models import CarriedViews, Heartbeat, LedgerEntry, Like, View
from feed import deletion
from feed.models import Post, User
from feed.posts import lists
from ranking import tasks
from ranking.models import DiscountedViews, Place, Ranking
from ranking.trending import trending
from tests import factories

pytestmark = pytest.mark.django_db


def hours_ago(hours):
    return timezone.now() - timedelta(hours=hours)


def liked(count, *, author=None, **fields):
    post = factories.post(author)
    factories.likes(post, count, **fields)
    return post


def ranked():
    counts.refresh()
    trending.recompute()
    return trending.page(limit=100).ids


def sixty():
    """Sixty posts by as many authors, the highest score first."""
    posts = [factories.post(author).pk for author in factories.users(60)]
    hour = timezone.now().replace(minute=0, second=0, microsecond=0)
    LedgerEntry.objects.bulk_create(
        LedgerEntry(post_id=post, hour=hour, likes=100 - index) for index, post in enumerate(posts)
    )
    assert ranked() == posts
    return posts


def test_a_like_loses_half_its_worth_in_six_hours():
    newer, older = (liked(4, created_at=hours_ago(hours)) for hours in (2, 8))
    assert trending.explain(newer.pk).score == pytest.approx(
        2 * trending.explain(older.pk).score, rel=0.01
    )
    assert ranked() == [newer.pk, older.pk]


def test_an_old_post_that_catches_fire_trends():
    post = factories.post(created_at=datetime(2005, 1, 1, tzinfo=UTC))
    factories.likes(post, 50, created_at=hours_ago(5000))
    factories.likes(post, 3)
    assert ranked() == [post.pk]
    assert trending.page().reasons == {post.pk: "3 likes in the last 6 hours"}


def test_imported_history_does_not_trend():
    post = factories.post(created_at=datetime(2019, 1, 1, tzinfo=UTC))
    factories.likes(post, 5000, created_at=None)
    CarriedViews.objects.create(post=post, views=1_000_000)
    assert ranked() == []
    assert counts.for_post(post.pk).likes == 5000


def test_extreme_dates_neither_trend_nor_break_the_job():
    for year in (1970, 2005, 9999):
        liked(2, created_at=datetime(year, 1, 1, tzinfo=UTC))
    liked(2, created_at=hours_ago(-24))
    assert ranked() == []


def test_own_like_and_one_member_liking_again_and_again_do_not_trend(user):
    honest, pushed = liked(5), factories.post()
    likes.add(user_id=pushed.author_id, post_id=pushed.pk)
    for _ in range(100):
        likes.remove(user_id=user.pk, post_id=pushed.pk)
        likes.add(user_id=user.pk, post_id=pushed.pk)
    assert ranked() == [honest.pk]
    assert trending.explain(pushed.pk).likes == 1
    factories.likes(pushed, 1)
    assert ranked() == [honest.pk, pushed.pk]


def test_an_authors_old_like_takes_nothing_away():
    post = liked(2)
    Like.objects.create(user=post.author, post=post, created_at=hours_ago(100))
    assert ranked() == [post.pk]


def test_an_author_has_at_most_two_places(user):
    own = [liked(20 - index, author=user).pk for index in range(5)]
    other = liked(2)
    assert ranked() == [*own[:2], other.pk]


def test_twenty_signed_in_viewers_make_a_post_trend(post):
    factories.views(post, 19, signed_in=True)
    assert ranked() == []
    factories.views(post, 1, signed_in=True)
    assert ranked() == [post.pk]
    assert trending.page().reasons[post.pk] == "20 views in the last 6 hours"


def test_a_viewer_who_returns_the_next_day_is_one_viewer(post):
    yesterday = hours_ago(24)
    View.objects.bulk_create(
        View(post=post, viewer=reader.viewer_key, day=at.date(), created_at=at, signed_in=True)
        for reader in factories.users(12)
        for at in (yesterday, timezone.now())
    )
    assert ranked() == []


def test_signed_out_views_add_a_bounded_amount_and_qualify_nothing():
    honest, boosted, plain, unliked = liked(5), liked(2), liked(2), factories.post()
    for post in (boosted, unliked):
        factories.views(post, 5000)
    assert ranked() == [honest.pk, boosted.pk, plain.pk]
    assert trending.explain(boosted.pk).guest_points == 2


def test_the_reason_names_the_period_that_holds_most_of_the_likes():
    post = liked(1200, created_at=hours_ago(20))
    factories.likes(post, 2)
    ranked()
    assert trending.page().reasons[post.pk] == "1,202 likes in the last 48 hours"


def test_the_reason_claims_no_exact_number_when_its_period_begins_inside_a_busy_hour(monkeypatch):
    now = timezone.now().replace(minute=30)
    monkeypatch.setattr(timezone, "now", lambda: now)
    post = liked(30, created_at=now - timedelta(hours=2))
    factories.likes(post, 4, created_at=now - timedelta(hours=5, minutes=50))
    ranked()
    assert trending.page().reasons[post.pk] == "At least 30 likes in the last 6 hours"


def test_a_reason_follows_the_likes_between_two_rankings(post):
    likers = factories.likes(post, 40)
    ranked()
    Like.objects.filter(user__in=likers[3:]).delete()
    assert trending.page().reasons == {post.pk: "3 likes in the last 6 hours"}
    Like.objects.all().delete()
    assert trending.page().ids == []


def test_a_reason_is_true_of_its_period_when_the_ranking_is_old(post, monkeypatch):
    factories.likes(post, 30, created_at=hours_ago(4.5))
    factories.likes(post, 4)
    ranked()
    later = hours_ago(-2.6)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert trending.page().reasons == {post.pk: "4 likes in the last 6 hours"}


def test_a_reason_counts_what_the_score_leaves_out(post):
    factories.likes(post, 3)
    likes.add(user_id=post.author_id, post_id=post.pk)
    ranked()
    assert trending.page().reasons == {post.pk: "4 likes in the last 6 hours"}


@pytest.mark.django_db(transaction=True)
def test_a_reason_is_never_above_a_card_whose_count_is_behind(post):
    factories.likes(post, 3)
    ranked()
    assert lists.trending(reader_id=None).cards[0].like_count == 3
    factories.likes(post, 37)
    page = lists.trending(reader_id=None)
    assert page.cards[0].like_count == 3
    assert page.order.reasons == {post.pk: "At least 3 likes in the last 6 hours"}


def test_a_reply_does_not_trend():
    post = liked(3)
    factories.likes(factories.post(parent_id=post.pk), 9)
    assert ranked() == [post.pk]


def test_paging_is_stable_while_scores_move():
    posts = sixty()
    first = trending.page()
    factories.likes(Post.objects.get(pk=posts[34]), 200)
    Post.objects.filter(pk=posts[19]).delete()
    assert ranked()[0] == posts[34]
    second = trending.page(cursor=first.next_cursor)
    third = trending.page(cursor=second.next_cursor)
    assert (first.ids, second.ids + third.ids, third.next_cursor) == (posts[:20], posts[20:], None)


@pytest.mark.parametrize("change", [{"may_trend": False}, {"hidden_at": timezone.now()}])
def test_a_moderated_post_is_gone_at_once_and_the_page_stays_full(change):
    posts = sixty()
    Post.objects.filter(pk__in=posts[:25]).update(**change)
    assert trending.page().ids == posts[25:45]
    assert trending.explain(posts[0]).position is None
    assert ranked() == posts[25:]


def test_a_stopped_job_does_not_pass_for_current():
    assert trending.page() == ([], None, {}, None, False)
    tasks.trend()
    assert trending.page().current
    assert Heartbeat.objects.filter(name="ranking.tasks.trend").exists()
    Ranking.objects.update(computed_at=hours_ago(0.1))
    assert not trending.page().current


def test_old_rankings_are_dropped_and_their_cursors_say_so(monkeypatch):
    monkeypatch.setattr(trending, "RANKINGS_KEPT", 2)
    liked(2), liked(3), ranked()
    cursor = trending.page(limit=1).next_cursor
    ranked(), ranked()
    assert (Ranking.objects.count(), Place.objects.count()) == (2, 4)
    with pytest.raises(ValidationError, match="expired"):
        trending.page(cursor=cursor)


def test_a_page_is_one_query(django_assert_num_queries):
    sixty()
    with django_assert_num_queries(1):
        trending.page()


def test_the_parts_of_a_score_add_up(post):
    assert trending.explain(post.pk).verdict == "No likes or views in the last 48 hours."
    factories.views(post, 10, signed_in=True)
    factories.views(post, 30)
    assert trending.explain(post.pk).verdict.startswith("Needs 2 recent likers")
    factories.likes(post, 3)
    ranked()
    parts = trending.explain(post.pk)
    assert (parts.position, parts.likes, parts.signed_in_views, parts.guest_views) == (1, 3, 10, 30)
    assert parts.score == pytest.approx(3 + 10 * 0.1 + 30 * 0.02, rel=0.06)
    assert parts.score == parts.like_points + parts.signed_in_points + parts.guest_points


def seen_by(post, accounts, at):
    View.objects.bulk_create(
        View(post=post, viewer=user.viewer_key, day=at.date(), created_at=at, signed_in=True)
        for user in accounts
    )


# Among few views the post's rows are read, and among many the accounts are looked up.
@pytest.mark.parametrize("guests", [0, 500])
def test_suspended_accounts_views_count_for_nothing_until_the_undo(guests):
    ring, honest = factories.users(50), factories.users(10)
    pushed, control = factories.post(), factories.post()
    for at in (hours_ago(0), hours_ago(25), hours_ago(49)):
        seen_by(pushed, ring + honest, at)
        seen_by(control, honest, at)
    for post in (pushed, control):
        factories.views(post, guests)
    assert ranked() == [pushed.pk]

    accounts = User.objects.filter(pk__in=[user.pk for user in ring])
    accounts.update(suspended_at=timezone.now())
    assert ranked() == []
    assert trending.explain(pushed.pk)[2:] == pytest.approx(
        trending.explain(control.pk)[2:], rel=0.001
    )
    assert counts.for_post(pushed.pk).views == 180 + guests

    accounts.update(suspended_at=None)
    assert ranked() == [pushed.pk]


def delete(accounts):
    deletion.close_accounts([user.pk for user in accounts])
    deletion.purge()


@pytest.mark.parametrize("guests", [0, 500])
@pytest.mark.parametrize("suspended_at", [None, timezone.now()])
def test_deleted_accounts_views_count_for_nothing(guests, suspended_at):
    ring, honest = factories.users(50), factories.users(19)
    pushed, control = factories.post(), factories.post()
    for at in (hours_ago(0), hours_ago(25), hours_ago(49)):
        seen_by(pushed, ring + honest, at)
        seen_by(control, honest, at)
    for post in (pushed, control):
        factories.views(post, guests)
    assert ranked() == [pushed.pk]

    User.objects.filter(pk__in=[user.pk for user in ring]).update(suspended_at=suspended_at)
    delete(ring[:20])
    delete(ring[20:])
    assert ranked() == []
    assert trending.explain(pushed.pk)[2:] == pytest.approx(
        trending.explain(control.pk)[2:], rel=0.001
    )
    assert counts.for_post(pushed.pk).views == 207 + guests
    factories.views(pushed, 1, signed_in=True)
    assert ranked() == [pushed.pk]


def test_only_sums_are_kept_of_deleted_accounts_views_and_only_for_the_window(post, settings):
    ring, at = factories.users(3), hours_ago(5)
    seen_by(post, ring, at)
    delete(ring)
    hour = at.replace(minute=0, second=0, microsecond=0)
    assert list(DiscountedViews.objects.values_list()) == [(post.pk, hour, 3, 3)]
    settings.TRENDING_WEIGHTS = {"window_hours": 4}
    trending.recompute()
    assert not DiscountedViews.objects.exists()
