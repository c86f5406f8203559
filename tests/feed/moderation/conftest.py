import pytest

from tests import factories
from tests.feed.moderation import staff


@pytest.fixture
def moderator(db):
    return staff.moderator()


@pytest.fixture
def superuser(db):
    return factories.user(is_staff=True, is_superuser=True)


@pytest.fixture
def desk(moderator):
    """A moderator's browser."""
    return staff.signed_in(moderator)


@pytest.fixture
def top_desk(superuser):
    return staff.signed_in(superuser)
