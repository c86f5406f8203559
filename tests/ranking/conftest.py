import pytest

from ranking.search import indexing


@pytest.fixture
def embed(model):
    """Call it to do the worker's job."""
    return lambda: indexing.work(60)
