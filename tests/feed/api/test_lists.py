from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from engagement import counts
from feed.models import Post, Source
from ranking.search import search
from ranking.trending import trending
from tests import factories
from tests.feed.api.client import error


def test_tied_times_neither_repeat_nor_skip_a_post(guest):
    now = timezone.now()
    factories.posts(1200, created_at=now)
    factories.posts(5, created_at=now - timedelta(days=1))
    pages = list(guest.pages("posts/", limit=50))
    ids = [card["id"] for page in pages for card in page]
    assert (len(pages), len(ids), len(set(ids))) == (25, 1205, 1205)


def test_a_page_has_twenty_posts_and_never_over_a_hundred(guest):
    factories.posts(101)
    assert len(guest.ids("posts/")) == 20
    assert [len(page) for page in guest.pages("posts/", limit=5000)] == [100, 1]


def test_next_keeps_a_filter_whatever_its_characters(guest):
    odd = "é &cursor=#+%"
    factories.post()
    wanted = [
        factories.post(external_id=odd, source=Source.objects.create(name=name)).pk
        for name in ("travel", "beer")
    ]
    pages = guest.pages("posts/", external_id=odd, limit=1)
    assert [card["id"] for [card] in pages] == wanted[::-1]
    assert guest.ids("posts/", external_id=odd, source="travel") == wanted[:1]
    assert guest.get("posts/?source=beer").json()["error"]["fields"].keys() == {"source"}


def test_the_author_filter_takes_any_case_and_may_match_nothing(guest, post):
    factories.post()
    assert guest.ids("posts/", author=post.author.username.upper()) == [post.pk]
    assert guest.ids("posts/", author="nobody") == guest.ids("posts/", author="") == []


def test_following_and_unfollowing_are_safe_to_repeat(member, post):
    path = f"users/{post.author.username}/follow/"
    factories.post()
    assert member.post(path).json() == {"following": True, "changed": True}
    assert member.post(path).json() == {"following": True, "changed": False}
    assert member.ids("following/") == [post.pk]
    assert member.delete(path).json() == {"following": False, "changed": True}
    assert member.delete(path).json() == {"following": False, "changed": False}
    assert member.ids("following/") == []


def test_only_another_active_account_can_be_followed(member):
    factories.user("banned", suspended_at=timezone.now())
    error(member.post("users/nobody/follow/"), 404)
    error(member.post("users/banned/follow/"), 404)
    assert "yourself" in error(member.post(f"users/{member.user}/follow/"), 400)["message"]


def test_liked_posts_come_by_the_time_of_the_like(member):
    first, second, third = factories.posts(3)
    for post in (second, third, first):
        member.post(f"posts/{post.pk}/like/")
    Post.objects.filter(pk=third.pk).update(hidden_at=timezone.now())
    assert [card["id"] for [card] in member.pages("liked/", limit=1)] == [first.pk, second.pk]


@pytest.mark.parametrize("path", ["posts/", "following/", "liked/"])
def test_a_list_makes_as_many_queries_for_a_hundred_posts_as_for_one(member, post, path):
    member.post(f"users/{post.author}/follow/")

    def queries(new_posts):
        for each in new_posts:
            member.post(f"posts/{each.pk}/like/")
        with CaptureQueriesContext(connection) as captured:
            assert len(member.ids(path, limit=100)) == Post.objects.count()
        return len(captured)

    assert queries([post]) == queries(factories.posts(99, post.author))


@pytest.mark.django_db(transaction=True)
def test_trending_says_why_and_how_fresh(guest):
    assert guest.read("trending/")["current"] is False
    posts = [factories.post() for _ in range(3)]
    for post, likes in zip(posts, (3, 9, 0), strict=True):
        factories.likes(post, likes)
    counts.refresh()
    trending.recompute()
    page = guest.read("trending/")
    assert page["current"] is True
    assert page["computed_at"].endswith("Z")
    [first], [second] = guest.pages("trending/", limit=1)
    assert (first["id"], second["id"]) == (posts[1].pk, posts[0].pk)
    assert first["reason"].startswith("9 likes")


def test_search_pages_through_its_matches(guest):
    matches = [factories.post(body=f"Rye sourdough, try {number}") for number in range(3)]
    factories.post(body="Sourdough", hidden_at=timezone.now())
    pages = guest.pages("search/", q="sourdough", sort="newest", limit=1)
    assert [card["id"] for [card] in pages] == [post.pk for post in reversed(matches)]


@pytest.mark.parametrize(("by_meaning", "mode"), [(True, "meaning"), (False, "words")])
def test_search_says_whether_it_went_by_meaning(guest, monkeypatch, by_meaning, mode):
    monkeypatch.setattr(search, "find", lambda *_, **__: search.Results([], None, by_meaning))
    expected = {"results": [], "next": None, "mode": mode, "complete": True}
    expected |= {"searched_for": "bread", "corrected": False, "suggestions": [], "people": []}
    assert guest.read("search/", q="bread") == expected
