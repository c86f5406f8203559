"""Two members talk, with a photo, and each is notified."""

import pytest
from playwright.sync_api import expect

from feed.models import Post
from feed.notifications import delivery
from tests import factories, pictures
from tests.browser.steps import card


@pytest.mark.parametrize("javascript", [True, False])
def test_two_members_hold_a_conversation_with_a_photo(visit, javascript):
    asker, helper = factories.users(2)
    first = visit("/posts/new/", user=asker, java_script_enabled=javascript)
    first.get_by_label("Text").fill("What is **this** plant?")
    if not javascript:
        first.locator("summary", has_text="Images").click()
    photo = {"name": "plant.heic", "mimeType": "image/heic", "buffer": pictures.photo("HEIF")}
    first.locator("[type=file]").first.set_input_files(photo)
    first.get_by_label("Description of image 1").fill("A red leaf")
    first.get_by_role("button", name="Post", exact=True).click()
    expect(first.locator("article strong")).to_have_text("this")
    question = Post.objects.get()

    second = visit(question.get_absolute_url(), user=helper, java_script_enabled=javascript)
    expect(second.get_by_alt_text("A red leaf")).to_have_js_property("naturalWidth", 64)
    second.get_by_label("Your reply").fill("A maple.")
    second.get_by_role("button", name="Reply", exact=True).click()
    expect(second.locator("article:target")).to_contain_text("A maple.")

    follow_notification(first, helper)
    answer = card(first, Post.objects.get(body="A maple."))
    expect(answer).to_be_visible()
    answer.get_by_role("link", name="Reply to").click()
    if javascript:
        first.keyboard.type("Thank you!")
        first.keyboard.press("Control+Enter")
    else:
        first.get_by_label("Your reply").fill("Thank you!")
        first.get_by_role("button", name="Reply", exact=True).click()
    expect(first.locator("article:target")).to_contain_text("Thank you!")

    follow_notification(second, asker)
    expect(card(second, Post.objects.get(body="Thank you!"))).to_be_visible()
    assert Post.objects.get(body="Thank you!").parent_id == Post.objects.get(body="A maple.").pk


def follow_notification(page, actor):
    delivery.deliver()  # The worker's job.
    page.goto("/")
    expect(page.locator(".bell .badge")).to_contain_text("1")
    page.locator(".bell").click()
    expect(page.locator("main")).to_contain_text(actor.username)
    page.locator("main a[href^='/posts/']").first.click()
    expect(page.locator(".bell .badge")).to_be_hidden()
