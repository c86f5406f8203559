import pytest

from ranking.search import download
from tests.feed.sources.backend import Backend


@pytest.fixture
def shop(db):
    return Backend("shop")


@pytest.fixture
def no_model(settings, tmp_path):
    settings.SEARCH_MODEL = str(tmp_path / "absent")


@pytest.fixture
def model(db):
    download.run()
