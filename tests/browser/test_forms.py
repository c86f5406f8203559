"""Forms under Back, Stop, a lost answer and an ended sign-in."""

import pytest
from playwright.sync_api import expect

from feed.models import ApiToken, Post
from tests import factories
from tests.browser.steps import Held, sign_in

either_way = pytest.mark.parametrize("javascript", [True, False])


def post_text(page, text=None):
    if text:
        page.get_by_label("Text").fill(text)
    page.get_by_role("button", name="Post", exact=True).click()


@either_way
def test_a_post_outlives_its_sign_in(visit, user, javascript):
    page = visit("/posts/new/", user=user, java_script_enabled=javascript)
    page.context.clear_cookies()
    post_text(page, "One\n\nTwo")
    sign_in(page, user.username)
    expect(page.get_by_label("Text")).to_have_value("One\n\nTwo")
    post_text(page)
    expect(page.locator("article")).to_contain_text("Two")


@either_way
def test_after_back_the_same_text_is_one_post_and_another_text_is_a_second(visit, user, javascript):
    page = visit("/posts/new/", user=user, java_script_enabled=javascript)
    post_text(page, "First")
    expect(page.locator("article")).to_contain_text("First")
    page.go_back()
    post_text(page, "First")
    expect(page.locator("article").or_(page.get_by_text("already posted"))).to_be_visible()
    page.go_back()
    post_text(page, "Second")
    expect(page.locator("article")).to_contain_text("Second")
    assert sorted(Post.objects.values_list("body", flat=True)) == ["First", "Second"]


def test_a_stalled_form_can_be_stopped_and_sent_again_at_once(visit, user):
    page = visit("/posts/new/", user=user)
    page.get_by_label("Text").fill("Once")
    box = page.get_by_role("button", name="Post").bounding_box()
    devtools, held = page.context.new_cdp_session(page), Held(page, "**/posts/new/")
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    held.next().fetch(max_redirects=0)  # It arrives, but its answer never does.
    devtools.send("Page.stopLoading")
    # A click can overtake the stop on its way to the page, which then stops the second sending too.
    page.evaluate("new Promise((resolve) => setTimeout(resolve))")
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    held.next().continue_()
    expect(page.locator("article")).to_contain_text("Once")
    assert Post.objects.count() == 1


def test_a_double_click_shows_the_token_and_a_reload_makes_no_other(visit, user):
    page = visit("/settings/tokens/", user=user)
    page.get_by_label("What is it for?").fill("Script")
    page.get_by_label("Your password").fill(factories.PASSWORD)
    page.get_by_role("button", name="Make a token").dblclick()
    expect(page.locator(".secret")).to_contain_text("tf_")
    page.reload()
    expect(page.get_by_text("already made a token")).to_be_visible()
    assert ApiToken.objects.count() == 1
