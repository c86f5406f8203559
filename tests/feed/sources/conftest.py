import pytest

from tests.feed.sources.backend import Backend


@pytest.fixture
def shop(db):
    return Backend("shop")
