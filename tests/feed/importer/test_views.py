"""Importing and exporting views once their rows have been rolled up into daily sums."""

import csv
from datetime import datetime

import pytest

from engagement import counts
from engagement.models import View
from feed.importer import loading
from feed.models import Post
from tests import factories
from tests.engagement import steps
from tests.feed.importer.conftest import POSTS, USERS, numbers, start_over

VIEWS = (
    "post,viewer,created_at,signed_in\n"
    "11,a,2019-04-01T08:00:00,false\n"
    "11,b,2019-04-01T09:00:00,true\n"
    "11,b,2019-04-01T10:00:00,true\n"
    "11,a,2019-04-02T08:00:00,false\n"
)


@pytest.fixture
def roll_up(settings):
    def run():
        settings.KEEP_VIEW_DAYS = 30
        steps.compact()
        assert not View.objects.filter(day__year=2019).exists()

    return run


def second():
    return Post.objects.get(external_id="11")


def days():
    """Views and signed-in views of the second post, by the day of the month."""
    history = steps.history().items()
    return {hour.day: counted[1:] for (post, hour), counted in history if post == second().pk}


def at(day):
    return datetime.fromisoformat(f"2019-04-{day:02}T12:30:01Z")


def test_the_same_old_views_add_nothing(load, roll_up):
    load(users=USERS, posts=POSTS, views=VIEWS)
    roll_up()
    report = load(views=VIEWS)
    assert numbers(report.files["views"]) == (0, 4, 0)
    assert days() == {1: (2, 1), 2: (1, 0)}


def test_old_views_that_are_new_are_added_once(load, roll_up):
    load(users=USERS, posts=POSTS, views=VIEWS)
    roll_up()
    more = VIEWS + (
        "11,c,2019-04-01T01:00:00,true\n"
        "11,a,2019-04-03T08:00:00,false\n"
        "10,a,2019-04-01T08:00:00,false\n"
    )
    assert [load(views=more).files["views"].created for _ in range(2)] == [3, 0]
    roll_up()
    assert load(views=more).files["views"].created == 0
    assert days() == {1: (3, 2), 2: (1, 0), 3: (1, 0)}


def test_a_sum_of_views_counted_here_hides_none_of_a_file_s(load, roll_up):
    load(users=USERS, posts=POSTS)
    factories.views(second(), 5, at=at(1))
    roll_up()
    assert load(views=VIEWS).files["views"].created == 3
    assert days() == {1: (7, 1), 2: (1, 0)}


def test_an_export_has_the_same_views_after_a_roll_up_and_imports_once(load, export, roll_up):
    def exported(path):
        with (path / "views.csv").open(newline="") as file:
            rows = [(row["created_at"][:10], row) for row in csv.DictReader(file)]
        return [sorted((day, row[name]) for day, row in rows) for name in ("viewer", "signed_in")]

    load(users=USERS, posts=POSTS, views=VIEWS)
    factories.views(second(), 2, at=at(1), signed_in=True)
    factories.views(second(), 1, at=at(5))
    before = export()
    roll_up()
    after = export()
    assert exported(after) == exported(before)

    start_over()
    assert loading.run(after).files["views"].created == 6
    roll_up()
    assert [loading.run(path).files["views"].created for path in (before, after)] == [0, 0]
    assert load(views=VIEWS).files["views"].created == 0
    assert days() == {1: (4, 3), 2: (1, 0), 5: (1, 0)}
    assert counts.live([second().pk])[second().pk].views == 6
