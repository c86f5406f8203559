"""For you, Top and related posts, as pages and in the API. `tests/ranking` has their orders."""

import pytest
from django.utils import timezone

from engagement import counts
from feed.models import Post
from feed.posts import posts
from ranking import tasks
from tests import factories
from tests.feed.api.client import Api, error
from tests.feed.pages.markup import Document, pages

pytestmark = pytest.mark.django_db


def rank():
    counts.refresh()
    tasks.rank_top()
    tasks.trend()


@pytest.fixture
def hops(db):
    """Ada's most liked post, her most viewed one, and one by someone else with no tag."""
    ada = factories.user("ada")
    liked = posts.create(author_id=ada.pk, title="<b>Citra</b>", body="#Hops")
    viewed, other = posts.create(author_id=ada.pk, body="Saaz #hops"), factories.post()
    factories.likes(liked, 3)
    factories.likes(other, 2)
    factories.views(viewed, 5)
    rank()
    return liked.pk, viewed.pk, other.pk


@pytest.mark.parametrize(
    ("query", "order"),
    [
        ({}, [0, 2, 1]),
        ({"by": "views", "period": "day"}, [1, 2, 0]),
        ({"tag": "#HOPS", "period": "all"}, [0, 1]),
        ({"author": "ADA", "by": "views"}, [1, 0]),
        ({"author": "", "tag": ""}, [0, 2, 1]),
    ],
)
def test_top_is_the_same_on_its_page_and_in_the_api(client, hops, query, order):
    expected = [hops[place] for place in order]

    assert Api().ids("top/", **query) == Document(client.get("/top/", query)).post_ids == expected


@pytest.mark.parametrize("query", [{"period": "decade"}, {"by": "replies"}, {"cursor": "?"}])
def test_top_names_bad_input(client, query):
    assert error(Api().get("top/", query), 400)["fields"].keys() == query.keys()
    assert client.get("/top/", query).status_code == 400


@pytest.mark.parametrize("query", [{"author": "nobody"}, {"tag": "no tag"}])
def test_the_top_of_nothing_is_empty_or_missing(client, hops, query):
    assert Api().ids("top/", **query) == []
    assert client.get("/top/", query).status_code == 404


def test_the_pages_keep_their_filters_to_the_end(client, user):
    theirs = [post.pk for post in factories.posts(45, user)]
    other = factories.post()
    rank()

    def walk(path):
        return [pk for page in pages(client, path) for pk in page.post_ids]

    assert walk(f"/top/?author={user.username}&by=views") == theirs[::-1]
    assert sorted(walk("/for-you/")) == [*theirs, other.pk]


def test_for_you_gives_each_card_a_reason_and_drops_what_was_viewed(client, hops, user):
    api = Api(user)
    api.view(Post.objects.get(pk=hops[0]))
    client.force_login(user)
    cards, page = api.read("for-you/")["results"], Document(client.get("/for-you/"))

    assert [card["id"] for card in cards] == page.post_ids == [hops[2], hops[1]]
    assert all(card["reason"] in page.text for card in cards)
    assert len(page.find("p", **{"class": "reason"})) == 2
    api.view(*Post.objects.all())
    assert "You are all caught up" in client.get("/for-you/").text


def test_a_posts_page_links_related_posts_until_they_are_hidden(client, hops):
    liked, viewed, _ = hops
    page = Document(client.get(f"/posts/{viewed}/"))

    assert Api().ids(f"posts/{viewed}/related/") == [liked]
    assert page.find("a", href=f"/posts/{liked}/")
    assert "<b>Citra</b>" in page.text
    Post.objects.filter(pk=liked).update(hidden_at=timezone.now())
    assert Api().ids(f"posts/{viewed}/related/") == []
    assert "Related posts" not in client.get(f"/posts/{viewed}/").text
    error(Api().get(f"posts/{liked}/related/"), 404)
