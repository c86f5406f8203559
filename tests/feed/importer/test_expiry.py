from datetime import UTC, datetime

import pytest

from feed import tasks
from feed.importer import expiry, loading
from feed.importer.models import Restriction
from feed.models import User
from feed.moderation import suspension
from tests.feed.importer.conftest import POSTS, start_over
from tests.feed.importer.test_loading import imported
from tests.feed.importer.test_restrictions import Kind, moderate


def users(till="2900-01-08", banned=""):
    return f"id,username,suspended_at,suspended_till,banned\n1,ada,2021-01-01,{till},{banned}\n"


@pytest.fixture
def is_active_in(monkeypatch):
    def after_the_jobs(year):
        with monkeypatch.context() as patch:
            patch.setattr(expiry.timezone, "now", lambda: datetime(year, 6, 1, tzinfo=UTC))
            tasks.tidy()
        suspension.catch_up()
        return User.objects.get(username="ada").is_active

    return after_the_jobs


def test_a_suspension_ends_when_its_source_said(load, is_active_in):
    load(users=users(), posts=POSTS)
    assert (is_active_in(2899), imported("10").visible) == (False, False)
    assert (is_active_in(2900), imported("10").visible) == (True, True)
    assert not Restriction.objects.exists()


@pytest.mark.parametrize(
    ("later", "active"),
    [
        (users(till="2950-01-01"), False),
        (users(till=""), False),
        (users(banned="yes"), False),
        (users() + "1,ada,2021-01-01,,\n", False),
        ("id,username\n1,ada\n", True),
    ],
    ids=["longer", "for good", "banned too", "the strictest row", "no such columns"],
)
def test_a_later_import_can_move_the_end(load, is_active_in, later, active):
    load(users=users())
    load(users=later)
    assert is_active_in(2900) == active


def test_a_moderators_own_suspension_outlasts_it(load, is_active_in):
    load(users=users())
    for kind in (Kind.UNSUSPEND, Kind.SUSPEND):
        moderate(kind, User.objects.get(username="ada"))
    assert not is_active_in(2900)


def test_the_end_moves_with_an_export(load, export, is_active_in):
    load(users=users())
    path = export()
    start_over()
    loading.run(path)
    assert (is_active_in(2899), is_active_in(2900)) == (False, True)
    assert not Restriction.objects.exists()
