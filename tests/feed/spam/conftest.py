import pytest

from tests.feed.moderation import staff
from tests.feed.spam import steps


@pytest.fixture
def new(db):
    return steps.newcomer()


@pytest.fixture
def desk(db):
    return staff.signed_in(staff.moderator())
