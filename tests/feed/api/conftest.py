import pytest

from tests.feed.api.client import Api


@pytest.fixture
def guest(db):
    return Api()


@pytest.fixture
def member(user):
    return Api(user)


@pytest.fixture
def author(post):
    return Api(post.author)
