import re
from html import unescape

import pytest

from feed.models import User
from feed.moderation import tasks
from feed.moderation.models import Decision
from ranking.trending import trending
from tests import factories
from tests.feed.moderation.staff import Form, decide, listed, undo
from tests.rings import Plan, community

SUSPICIOUS = "/admin/moderation/burst/"


@pytest.fixture
def ring(db):
    """Large enough for each of its posts to have a burst too."""
    community()
    members, _ = Plan(accounts=12).run()
    trending.recompute()
    tasks.watch()
    return members


def press(desk, button):
    [url] = re.findall(f'href="([^"]+)">{button}<', desk.get(SUSPICIOUS).text)
    return desk.get(unescape(url))


def confirm(desk, page):
    desk.post(page.wsgi_request.path, Form(page).values | {"reason": "Decided"})


def trending_authors():
    tasks.catch_up()
    return set(User.objects.filter(posts__in=trending.page().ids))


def test_a_ring_is_one_entry_with_its_evidence(desk, ring):
    page = desk.get(SUSPICIOUS)

    assert page.text.count("A ring of 12 accounts") == 1
    assert "264 likes to 24 posts by 12 authors. Everyone else gave those posts 0" in page.text
    assert not listed(page)
    assert "<strong>1 ring</strong>" in desk.get("/admin/").text
    assert set(listed(press(desk, "Review the accounts"))) == set(ring)


def test_one_decision_suspends_the_group_and_its_undo_lists_it_again(desk, ring):
    confirm(desk, press(desk, "Suspend the group"))

    assert set(User.objects.filter(is_active=False)) == set(ring)
    assert "A ring of" not in desk.get(SUSPICIOUS).text
    undo(desk, Decision.objects.get())
    assert "A ring of 12 accounts" in desk.get(SUSPICIOUS).text


def test_suspending_some_of_a_ring_leaves_the_rest_listed_and_out_of_trending(desk, ring):
    decide(desk, "suspend", *ring[:6])
    trending.recompute()

    assert "A ring of 6 accounts" in desk.get(SUSPICIOUS).text
    assert not trending_authors() & set(ring)


def test_a_group_that_is_no_ring_trends_and_is_not_listed_again(desk, ring):
    confirm(desk, press(desk, "Not a ring"))
    trending.recompute()

    assert trending_authors() & set(ring)
    assert "A ring of" not in desk.get(SUSPICIOUS).text
    undo(desk, Decision.objects.get())
    trending.recompute()
    assert not trending_authors() & set(ring)


def test_sources_items_and_readers_are_in_no_list_and_no_decision(desk, moderator, post):
    item = factories.item()
    [reader] = factories.likes(item, 1)

    assert listed(desk.get("/admin/feed/post/")) == [post]
    assert set(listed(desk.get("/admin/feed/user/"))) == {moderator, post.author}
    for scope in ({}, {"post": item.pk}, {"account": reader.pk}):
        assert not listed(desk.get("/admin/engagement/like/", scope))
    decide(desk, "hide", item)
    decide(desk, "suspend", reader)
    assert not Decision.objects.exists()
