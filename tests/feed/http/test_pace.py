import pytest

from feed.http import crowds, pace
from tests import factories


@pytest.fixture
def poll(client, post, monkeypatch):
    """Asks for the post's counts at a moment, and gives the pause that the answer names."""

    def ask(moment, address="203.0.113.1"):
        monkeypatch.setattr(pace, "monotonic", lambda: moment)
        answer = client.get(f"/api/v1/counts/?posts={post.pk}", REMOTE_ADDR=address)
        return answer.json()["poll_after"]

    monkeypatch.setattr(crowds, "SHARED", {})
    pace._pace.counted_at = 0
    return ask


def test_counts_at_rest_are_asked_for_less_often_until_they_move(poll, post):
    assert [poll(moment) for moment in (0, 30, 120, 86_400)] == [5, 5, 12, 30]
    factories.user().likes.create(post=post)
    assert poll(86_401) == 5


def test_a_crowd_is_slowed_for_as_long_as_it_lasts(poll):
    for number in range(60):
        poll(0.5, f"203.0.113.{number}")
    assert poll(1) == 12
    assert poll(3) == 5


def test_one_address_cannot_slow_the_pages_of_others(poll):
    for _ in range(60):
        poll(0.5)
    assert poll(1, "203.0.113.2") == 5


def test_every_page_is_renewed_within_a_minute_however_large_the_crowd():
    crowded = pace.Pace()
    start = crowded.counted_at
    for number in range(10_000):
        crowded.under_load(str(number), start)
    assert crowded.under_load("last", start + 1.5) == 60
