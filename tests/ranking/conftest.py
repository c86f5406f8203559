import pytest

from ranking.models import ModelDigest
from ranking.search import download, embeddings, indexing


@pytest.fixture
def model(db, settings):
    """The real model, downloaded once into the cache that all test runs share."""
    download.run()
    # Loading it records this, but an earlier test may have done that and been rolled back.
    digest = download.files().digest()
    ModelDigest.objects.get_or_create({"digest": digest}, model=settings.SEARCH_MODEL)
    return embeddings.encoder()


@pytest.fixture
def embed(model):
    """Call it to do the worker's job."""
    return lambda: indexing.work(60)


@pytest.fixture
def no_model(db, settings, tmp_path):
    settings.SEARCH_MODEL = str(tmp_path / "absent")
