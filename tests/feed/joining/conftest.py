import pytest

from tests import factories
from tests.feed.moderation.staff import signed_in


@pytest.fixture
def outbox(db, settings, mailoutbox):
    """The site has mail, and this is what it sent."""
    settings.MAIL_ENABLED = True
    return mailoutbox


@pytest.fixture
def owner(db):
    """A client that is signed in as the only superuser."""
    return signed_in(factories.user("founder", is_staff=True, is_superuser=True))
