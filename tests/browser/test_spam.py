import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.test_moderation import AXE_OPTIONS, picture
from tests.feed.moderation import staff
from tests.feed.spam.steps import ADVERT, newcomer, write


def check(page, name):
    expect(page.locator("h1").last).to_be_visible()
    page.wait_for_load_state()
    picture(page, name)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not Axe().run(page, options=AXE_OPTIONS).response["violations"]


@pytest.mark.parametrize(("width", "scheme"), [(390, "light"), (1280, "dark")])
def test_a_repeat_is_held_and_then_approved(visit, transactional_db, width, scheme):
    screen = {"viewport": {"width": width, "height": 800}, "color_scheme": scheme}
    write(newcomer(), ADVERT)
    author = visit("/posts/new/", user=newcomer(), **screen)
    author.locator("[name=body]").fill(ADVERT)
    author.locator("main .actions .primary").click()
    expect(author.get_by_text("This post is held")).to_be_in_viewport()
    check(author, f"own-held-{width}")

    desk = visit("/admin/", user=staff.moderator(), **screen)
    desk.get_by_role("link", name="1 flagged account").click()
    check(desk, f"flagged-{width}")
    desk.go_back()
    desk.get_by_role("link", name="1 held post").click()
    check(desk, f"held-{width}")
    desk.get_by_role("link", name="Approve").click()
    desk.get_by_role("button", name="Approve").click()
    expect(desk.get_by_role("link", name="Undo")).to_be_in_viewport()

    author.goto("/")
    expect(author.get_by_text("Cheap watches")).to_have_count(2)
