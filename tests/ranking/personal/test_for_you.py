"""For you, through the function that its page and its API call."""

import itertools
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from engagement import counts, viewers, views
from engagement.models import Like
from engagement.storage import sql
from feed.models import Follow, Mute, Post
from feed.posts import lists
from ranking import tasks, top
from ranking.models import Discount, RingMember, Shortlist
from ranking.personal import shortlist
from tests import factories

pytestmark = pytest.mark.django_db


def ago(hours):
    return timezone.now() - timedelta(hours=hours)


def members(count):
    return factories.users(count, created_at=ago(24 * 100))


def like(post, likers, hours=0):
    Like.objects.bulk_create(Like(user=one, post=post, created_at=ago(hours)) for one in likers)


def written(hours, likes=0, author=None, **fields):
    post = factories.post(author or members(1)[0], created_at=ago(hours), **fields)
    like(post, members(likes), hours)
    return post


def see(reader, post_id, hours=0):
    viewer = viewers.account(user_id=reader.pk, key=reader.viewer_key)
    assert views.record([(post_id, viewer)], now=ago(hours))


def rank():
    counts.refresh()
    top.update(60)
    tasks.trend()


def offered(reader=None, source=None, **paging):
    """The reasons, by post and in order."""
    page = lists.for_you(
        reader_id=reader and reader.pk, source=source, paging=lists.Paging(**paging)
    )
    return {card.id: card.reason for card in lists.explained(page)}


def test_a_guest_and_a_newcomer_get_the_liked_and_the_new_with_true_reasons(user):
    posts = written(3, likes=9), written(1), written(100, likes=40), written(100, likes=1)
    written(0, likes=20, parent_id=posts[0].pk)
    rank()
    reasons = [
        "Popular in the last day",
        "New in the last day",
        "An earlier post that others liked",
        "An earlier post that you may have missed",
    ]

    expected = list(zip((post.pk for post in posts), reasons, strict=True))
    assert list(offered().items()) == list(offered(user).items()) == expected


def test_it_leaves_out_what_the_reader_wrote_liked_saw_muted_or_may_not_see(user):
    _own = written(1, author=user)
    liked, seen, seen_long_ago, muted, blocked, hidden, kept_out, left = (
        written(24 * 70) for _ in range(8)
    )
    rank()
    like(liked, [user])
    see(user, seen.pk)
    see(user, seen_long_ago.pk, hours=24 * 60)
    for hours in 0, 24 * 65:
        for post in seen_long_ago, left:
            factories.views(post, 2, at=ago(hours), signed_in=True)
    Mute.objects.create(user=user, target=muted.author, kind="mute")
    Mute.objects.create(user=user, target=blocked.author, kind="block")
    Post.objects.filter(pk=hidden.pk).update(hidden_at=timezone.now())
    Post.objects.filter(pk=kept_out.pk).update(may_trend=False)

    assert list(offered(user)) == [left.pk]


def test_finding_what_a_reader_saw_reads_few_of_a_viral_posts_views(user):
    viral = written(1)
    for _ in range(200):
        factories.views(written(2, author=user), 2)
    sql.rows("ANALYZE engagement_view")  # So the planner takes every post to have few views.
    factories.views(viral, 20_000)
    rank()

    fetched = "SELECT pg_stat_get_xact_blocks_fetched('engagement_view_pkey'::regclass)"
    [(before,)] = sql.rows(fetched)
    assert list(offered(user)) == [viral.pk]
    [(after,)] = sql.rows(fetched)
    assert after - before < 30


def test_follows_and_liked_authors_rise_without_the_model(user, no_model):
    followed, familiar, stranger = written(12), written(10), written(9)
    Follow.objects.create(follower=user, followed=followed.author)
    like(written(500, author=familiar.author), [user])
    rank()

    assert list(offered(user).items()) == [
        (followed.pk, "By someone you follow"),
        (familiar.pk, "You have liked this author before"),
        (stranger.pk, "New in the last day"),
    ]


def test_new_posts_and_followed_ones_need_not_be_on_the_shortlist(user, monkeypatch):
    monkeypatch.setattr(shortlist, "NEWEST", 1)
    followed, _, newest = written(3), written(2), written(1)
    Follow.objects.create(follower=user, followed=followed.author)

    assert list(offered(user)) == [followed.pk, newest.pk]


def test_posts_like_the_readers_likes_rise_and_name_one_that_is_still_there(user, embed):
    titles = ["Feeding a sourdough starter", "Gravel bike tyres", "Tuning a guitar", "Night trains"]
    bread, *_ = (written(9 - place, title=title, body="") for place, title in enumerate(titles))
    liked = written(300, title="Keeping my sourdough starter alive", body="")
    like(liked, [user])
    embed()
    rank()

    reason = "Similar to “Keeping my sourdough starter alive”, which you liked"
    assert next(iter(offered(user).items())) == (bread.pk, reason)
    assert list(offered(user).values()).count(reason) == 1
    assert list(offered())[-2] == bread.pk
    Post.objects.filter(pk=liked.pk).update(hidden_at=timezone.now())
    assert offered(user)[bread.pk] == "New in the last day"


def test_posts_that_the_model_cannot_read_are_not_called_similar(user, embed):
    laptop = written(1, body="Сломался ноутбук")
    like(written(2, body="Посадил розы в саду"), [user])
    embed()
    rank()

    assert offered(user) == {laptop.pk: "New in the last day"}


def test_an_author_has_two_places_in_twenty_and_never_two_in_a_row():
    [star] = members(1)
    hits = {written(1, likes=3, author=star).pk for _ in range(8)}
    for _ in range(40):
        written(30)
    rank()

    places = [place for place, pk in enumerate(offered(limit=40)) if pk in hits]
    assert places == [0, 2, 20, 22]


def test_with_few_authors_they_take_turns_and_nothing_is_left_out():
    authors = factories.users(3)
    by_post = {written(hours, author=authors[hours // 5]).pk: hours // 5 for hours in range(15)}
    rank()

    turns = [by_post[pk] for pk in offered()]
    assert len(turns) == 15
    assert all(len(set(turns[start : start + 3])) == 3 for start in range(0, 15, 3))


def test_one_place_in_ten_goes_to_a_new_post_however_popular_the_others_are():
    fans = members(40)
    for _ in range(25):
        like(written(8), fans)
    new = {written(5).pk for _ in range(3)}
    rank()

    assert [place for place, pk in enumerate(offered()) if pk in new] == [9, 19]


def test_paging_repeats_and_skips_nothing_while_the_reader_views_and_likes(user):
    posts = {post.pk: post for post in (written(hours, likes=hours % 4) for hours in range(23))}
    rank()
    shown, cursor = [], None

    while cursor or not shown:
        page = lists.for_you(reader_id=user.pk, paging=lists.Paging(cursor, limit=5))
        shown += page.order.ids
        see(user, page.order.ids[0])
        like(posts[page.order.ids[1]], [user])
        like(posts[page.order.ids[-1]], members(9))
        rank()
        cursor = page.order.next_cursor

    assert Counter(shown) == Counter(list(posts))


@pytest.mark.parametrize("found", [False, True])
def test_ten_new_accounts_that_like_each_other_get_at_most_two_places(found):
    for hours in range(25):
        written(10 + hours, likes=2)
    ring = factories.users(10)
    theirs = [written(0, author=author) for author in ring * 2]
    for post in theirs:
        like(post, [liker for liker in ring if liker != post.author])
    rank()
    if not found:
        RingMember.objects.all().delete()
        shortlist.recompute(timezone.now())

    assert len(offered().keys() & {post.pk for post in theirs}) == (0 if found else 2)


def test_likes_count_for_the_share_that_trending_counts():
    bought, earned = written(2, likes=9), written(2, likes=3)
    rank()
    Discount.objects.update_or_create({"share": 0.1}, post_id=bought.pk)
    shortlist.recompute(timezone.now())

    assert list(offered().items()) == [
        (earned.pk, "Popular in the last day"),
        (bought.pk, "New in the last day"),
    ]


def test_an_authors_own_like_counts_for_nothing():
    vain, modest = written(2), written(1.9)
    like(vain, [vain.author])
    rank()

    assert list(offered()) == [modest.pk, vain.pk]


def test_nothing_is_called_popular_once_the_job_has_stopped():
    post = written(3, likes=5)
    rank()
    Shortlist.objects.update(computed_at=ago(2))

    assert offered() == {post.pk: "New in the last day"}


def test_a_source_ranks_its_own_items_by_likes_and_views_and_mixes_no_authors():
    post, reader, _ = written(1), factories.reader(), factories.item("a", source="blog")
    liked, viewed, newest, known, *older = (
        factories.item(str(number), created_at=ago(hours))
        for number, hours in enumerate(itertools.chain([3, 3, 2], range(4, 9)))
    )
    factories.likes(liked, 9)
    factories.views(viewed, 30, signed_in=True)
    rank()

    assert list(offered()) == [post.pk]
    assert list(offered(source="shop")) == [
        one.pk for one in (liked, viewed, newest, known, *older)
    ]
    like(known, [reader])
    assert offered(reader, "shop").keys() == {one.pk for one in (liked, viewed, newest, *older)}
    assert not any("author" in reason for reason in offered(reader, "shop").values())
