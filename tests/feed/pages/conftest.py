import pytest


@pytest.fixture
def member(client, user):
    """A client that is signed in as `user`."""
    client.force_login(user)
    return client
