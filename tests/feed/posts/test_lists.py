import pytest

from engagement import likes
from feed.models import MAX_BODY
from feed.posts import lists
from tests import factories
from tests.feed.api.client import Api


@pytest.mark.parametrize("path", ["posts/", "liked/"])
def test_a_page_of_maximal_posts_ends_early_and_paging_still_gives_each_whole(user, path):
    bodies = ["🍞" * MAX_BODY if number % 3 else "Short" for number in range(15)]
    for body in bodies:
        likes.add(user_id=user.pk, post_id=factories.post(user, body=body).pk)
    pages = list(Api(user).pages(path, limit=100))
    assert [card["body"] for page in pages for card in page] == bodies[::-1]
    sizes = [sum(len((card["body"] + card["html"]).encode()) for card in page) for page in pages]
    assert len(sizes) == 5
    assert max(sizes) <= lists.MAX_PAGE_BYTES


def test_one_long_post_among_short_ones_shortens_neither_itself_nor_the_page(user):
    factories.posts(99, user)
    factories.post(user, body="a" * MAX_BODY)
    page = lists.latest(reader_id=None, paging=lists.Paging(limit=100))
    assert (len(page.cards), len(page.cards[0].body)) == (100, MAX_BODY)


def test_the_atom_feed_of_posts_full_of_links_keeps_its_entries_and_stays_small(user, client):
    for _ in range(20):
        factories.post(user, body=("www.a " * 5000).strip())
    feed = client.get("/feed.atom")
    assert feed.text.count("<entry>") == 20
    assert len(feed.content) < lists.MAX_PAGE_BYTES
