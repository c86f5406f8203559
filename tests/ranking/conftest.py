import pytest

from ranking.search import download, embeddings, indexing


@pytest.fixture
def model(db):
    """The real model, downloaded once into the cache that all test runs share."""
    download.run()
    return embeddings.encoder()


@pytest.fixture
def embed(model):
    """Call it to do the worker's job."""
    return lambda: indexing.work(60)


@pytest.fixture
def no_model(db, settings, tmp_path):
    settings.SEARCH_MODEL = str(tmp_path / "absent")
