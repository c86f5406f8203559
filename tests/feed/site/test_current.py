import pytest
from django.db import OperationalError

from feed.site import current
from feed.site.models import Joining

pytestmark = pytest.mark.django_db


def later(copy=None):
    """Be the process that holds this copy, once it is due for a check."""
    current._copy = (copy or current._copy)._replace(check_at=0)


def test_the_environment_holds_until_the_owner_chooses(settings):
    settings.SITE_NAME, settings.SIGNUP_OPEN = "Hop Talk", False
    current.change(contact="Ask at the bar")
    assert (current.site().display_name, current.site().joining_mode) == ("Hop Talk", "closed")
    current.change(name="Malt Talk", joining=Joining.OPEN)
    assert (current.site().display_name, current.site().joining_mode) == ("Malt Talk", "open")


def test_a_check_makes_no_query_while_nothing_has_changed(django_assert_num_queries):
    current.change(name="Hop Talk")
    current.site()
    later()
    with django_assert_num_queries(0):
        assert current.site().name == "Hop Talk"


@pytest.mark.parametrize("with_redis", [True, False])
def test_another_process_sees_a_change_at_its_next_check(
    request, django_capture_on_commit_callbacks, with_redis
):
    current.change(name="Before")
    current.site()
    other = current._copy
    if not with_redis:
        request.getfixturevalue("redis_down")
    with django_capture_on_commit_callbacks(execute=True):
        current.change(name="After")
    current.site()
    later(other)
    assert current.site().name == "After"


def test_without_the_database_the_last_copy_serves_and_is_read_again_later(monkeypatch):
    def fail():
        raise OperationalError

    current.change(name="Before")
    current.site()
    current.change(name="After")
    with monkeypatch.context() as patch:
        patch.setattr(current, "stored", fail)
        assert current.site().name == "Before"
    later()
    assert current.site().name == "After"
