"""Search and trending follow `visibility.LISTED`, also when it depends on the reader."""

import pytest

from engagement import visibility
from engagement.storage import sql
from ranking.search import search
from ranking.trending import trending
from tests import factories
from tests.ranking.posts import written


@pytest.fixture
def own_posts_unlisted(monkeypatch):
    """Every statement runs as if LISTED also left out the reader's own posts."""
    narrower = f"({visibility.LISTED} AND post.author_id <> %(reader)s)"

    def narrowed(run):
        return lambda statement, *rest: run(statement.replace(visibility.LISTED, narrower), *rest)

    def start():
        for name in ("rows", "prepared"):
            monkeypatch.setattr(sql, name, narrowed(getattr(sql, name)))

    return start


@pytest.mark.parametrize("query", ["night trains", '"night trains"', "sleeper rail"])
def test_a_page_of_search_is_full_of_what_the_reader_may_see(
    embed, user, own_posts_unlisted, query
):
    others = set(written(20, "Night trains"))
    written(250, "Night trains", author=user)
    embed()
    own_posts_unlisted()
    assert set(search.find(query, reader_id=user.pk).ids) == others
    assert not others.intersection(search.find(query, sort="newest").ids)


def test_a_page_of_trending_is_full_of_what_the_reader_may_see(user, own_posts_unlisted):
    own, other = factories.post(user), factories.post()
    factories.likes(own, 5)
    factories.likes(other, 2)
    trending.recompute()
    own_posts_unlisted()
    assert trending.page(reader_id=user.pk, limit=1).ids == [other.pk]
    assert trending.page(limit=1).ids == [own.pk]
