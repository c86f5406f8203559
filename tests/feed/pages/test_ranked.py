"""The trending and search pages. How posts are ranked is tested with the ranking app."""

from datetime import timedelta

import pytest
from django.utils import timezone

from engagement import counts, likes
from feed.accounts import follows
from feed.http import ratelimits
from feed.posts.posts import delete_many
from ranking.models import Ranking
from ranking.search import embeddings, search
from ranking.trending import trending
from tests import factories
from tests.feed.pages.markup import Document, pages, queries

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def no_model(monkeypatch):
    monkeypatch.setattr(embeddings, "available", lambda: None)
    monkeypatch.setattr(embeddings, "status", lambda: "downloading")


def rank():
    counts.refresh()
    trending.recompute()


def hot_posts(count):
    """Posts by as many authors, the hottest first."""
    posts = [factories.post(author, body="Citra hops") for author in factories.users(count)]
    for place, post in enumerate(posts):
        factories.likes(post, 2)
        factories.views(post, count - place, signed_in=True)
    rank()
    return posts


def test_each_trending_post_says_why(client):
    posts = hot_posts(2)
    page = Document(client.get("/trending/"))
    assert page.post_ids == [post.pk for post in posts]
    assert len(page.find("p", **{"class": "reason"})) == 2
    assert all(reason in page.text for reason in trending.page().reasons.values())
    assert "out of date" not in page.text


def test_trending_says_when_it_is_not_current(client):
    assert "not been worked out yet" in client.get("/trending/").text
    hot_posts(1)
    Ranking.objects.update(computed_at=timezone.now() - timedelta(hours=2))
    assert "out of date: it was last worked out 2\xa0hours ago" in client.get("/trending/").text


def test_trending_pages_hold_still_while_scores_move(client):
    posts = hot_posts(60)
    walk = pages(client, "/trending/")
    assert next(walk).post_ids == [post.pk for post in posts[:20]]
    factories.likes(posts[34], 200)
    delete_many([posts[19].pk])
    rank()
    assert [pk for page in walk for pk in page.post_ids] == [post.pk for post in posts[20:]]


@pytest.mark.parametrize("path", ["/trending/", "/search/?q=citra"])
def test_a_ranked_list_makes_no_more_queries_for_100_posts_than_for_1(member, path):
    made = []
    for count in (1, 99):
        hot_posts(count)
        assert Document(member.get(path)).post_ids
        made.append(queries(member, path))
    assert made[0] == made[1]


@pytest.mark.django_db(transaction=True)
def test_every_page_agrees_on_a_count_that_has_just_risen(member, user):
    [post] = hot_posts(1)
    follows.add(follower_id=user.pk, followed_id=post.author_id)
    paths = ["/", "/following/", "/trending/", "/search/?q=citra"]
    paths += [post.get_absolute_url(), post.author.get_absolute_url()]
    assert [Document(member.get(path)).likes for path in paths] == [[(2, False)]] * 6
    for liker in [user, *factories.users(3)]:
        likes.add(user_id=liker.pk, post_id=post.pk)
    assert [Document(member.get(path)).likes for path in [*paths, "/liked/"]] == [[(6, True)]] * 7


def test_search_keeps_its_query_and_order_from_page_to_page(client):
    posts = [factories.post(body=f"Salt & pepper {number}") for number in range(25)]
    found = list(pages(client, "/search/?q=salt+%26+pepper&sort=newest"))
    assert [pk for page in found for pk in page.post_ids] == [post.pk for post in posts[::-1]]
    assert found[1].find("input", name="q", value="salt & pepper")
    for sort in search.SORTS:
        [tab] = found[1].find("a", href=f"?q=salt%20%26%20pepper&sort={sort}")
        assert ("aria-current" in tab) == (sort == "newest")


def test_search_says_when_it_matches_by_words_only(client, post, monkeypatch):
    assert "words only. Search by meaning starts once" in client.get("/search/?q=post").text
    monkeypatch.setattr(search, "find", lambda *_, **__: search.Results([post.pk], None, True))
    assert "words only" not in client.get("/search/?q=post").text


def test_search_says_when_it_left_older_posts_unchecked(client, post, monkeypatch):
    assert "were not checked" not in client.get("/search/?q=post").text
    found = search.Results([post.pk], None, by_meaning=True, complete=False)
    monkeypatch.setattr(search, "find", lambda *_, **__: found)
    assert "were not checked" in client.get("/search/?q=post").text


def test_search_says_when_nothing_matches(client, post):
    assert "Nothing matches “xqzvw”" in Document(client.get("/search/?q=xqzvw")).text
    assert "Nothing matches" not in client.get("/search/?q=+").text


@pytest.mark.parametrize(
    ("query", "problem"),
    [
        ({"q": "a" * 301}, "at most 300"),
        ({"q": "a\0b"}, "Null"),
        ({"q": "a", "sort": "loudest"}, "Choose one of"),
        ({"q": "a", "cursor": "?"}, "not a cursor"),
    ],
)
def test_a_bad_search_says_why(client, query, problem):
    response = client.get("/search/", query)
    assert response.status_code == 400
    assert problem in response.text


def test_searches_are_rate_limited(client, monkeypatch):
    monkeypatch.setitem(ratelimits.RULES, "search", ratelimits.Rule(1, 1, 60))
    assert [client.get("/search/?q=a").status_code for _ in range(2)] == [200, 429]
    assert client.get("/search/").status_code == 200
