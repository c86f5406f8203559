"""Reading a conversation: its layout on a phone, its images, and what changes while it is open."""

from datetime import datetime

import pytest
from django.db.models.functions import Now
from playwright.sync_api import expect

from engagement import counts
from feed.models import Post
from tests import factories, pictures
from tests.browser.steps import Held, card, heart, set_hidden
from tests.browser.test_every_page import serious_violations

PHONE = {"width": 375, "height": 700}


def poll(page):
    counts.refresh()
    set_hidden(page, False)


def test_a_deep_thread_fits_a_phone_and_needs_no_javascript(visit, user, post):
    last = post
    for _ in range(22):
        last = factories.post(user, parent_id=last.pk, body="W" * 200)
    page = visit(post.get_absolute_url(), user=user, viewport=PHONE, java_script_enabled=False)
    page.get_by_role("link", name="More replies").click()
    box = card(page, last).bounding_box()
    assert box["width"] > 280
    assert box["x"] + box["width"] <= PHONE["width"]
    heart(page, last).click()
    expect(heart(page, last)).to_have_attribute("aria-pressed", "true")
    expect(card(page, last)).to_be_in_viewport()
    card(page, last).get_by_role("link", name="Replying to").click()
    page.get_by_role("link", name="Whole thread").click()
    page.wait_for_url(f"**{post.get_absolute_url()}")


def test_the_reply_count_keeps_itself_current_and_offers_what_is_new(visit, post):
    page = visit(post.get_absolute_url())
    reply = factories.post(parent_id=post.pk)
    poll(page)
    expect(card(page, post).locator(".replies")).to_have_text("1 reply")
    factories.post(parent_id=reply.pk)
    poll(page)
    page.get_by_role("button", name="Show 2 new replies").click()
    expect(card(page, reply)).to_be_visible()
    expect(card(page, post).locator(".replies")).to_have_text("2 replies")


def test_a_reply_typed_in_place_is_counted_and_lands_in_view(visit, user, post):
    *_, last = factories.posts(10, parent_id=post.pk)
    page = visit(post.get_absolute_url(), user=user, viewport=PHONE)
    card(page, last).get_by_role("link", name="Reply to").click()
    form = page.locator(".row form")
    form.get_by_role("textbox").fill("x" * 30_002)
    expect(form).to_contain_text("2 characters too many")
    form.get_by_role("textbox").fill("Agreed")
    form.get_by_role("button", name="Reply", exact=True).click()
    expect(page.locator(".indent-1 :target .prose", has_text="Agreed")).to_be_in_viewport()


def test_a_post_that_goes_while_on_screen_says_so_until_it_is_back(visit, post):
    page = visit("/")
    Post.objects.update(hidden_at=Now())
    poll(page)
    expect(card(page, post)).to_have_text(
        "This post has been deleted or removed.", use_inner_text=True
    )
    Post.objects.update(hidden_at=None)
    poll(page)
    expect(page.get_by_text(post.body)).to_be_visible()
    expect(card(page, post)).not_to_contain_text("deleted")


def test_dates_are_in_the_readers_time_zone(visit):
    factories.post(created_at=datetime.fromisoformat("2024-04-13T19:26-07:00"))
    for zone, date in (("America/Los_Angeles", "13 Apr 2024"), ("Asia/Tokyo", "14 Apr 2024")):
        expect(visit("/", timezone_id=zone).locator("time")).to_have_text(date)


def test_a_posts_text_opens_it_but_can_be_selected_and_its_links_followed(visit, user):
    post = factories.post(user, body="Several plain words about #hops", format="markdown")
    page = visit()
    page.clock.install()
    page.goto("/")
    text, start = card(page, post).locator(".prose"), {"x": 10, "y": 10}
    text.dblclick(position=start)
    page.clock.run_for(1_000)
    assert page.evaluate("getSelection().toString()") == "Several"
    text.get_by_role("link").click()
    page.wait_for_url("**/tags/hops/")
    page.goto("/")
    text.click(position=start)
    page.wait_for_url(f"**{post.get_absolute_url()}")


@pytest.mark.parametrize("width", [375, 1280])
def test_nothing_moves_when_images_arrive(visit, user, width):
    for sizes in ([(900, 300)], [(300, 900)], [(20, 20)], [(64, 48), (48, 64), (90, 30)]):
        post = factories.post(user)
        for position, size in enumerate(sizes):
            pictures.stored(user, post=post, size=size, position=position, alt="A long text " * 30)
    page = visit(viewport={"width": width, "height": 2_500})
    held = Held(page, "**/images/*")
    page.goto("/", wait_until="domcontentloaded")
    boxes = "images => images.map(image => image.getBoundingClientRect().toJSON())"
    before = page.locator(".pictures img").evaluate_all(boxes)
    held.answer_all()
    page.locator("img").evaluate_all("images => Promise.all(images.map(image => image.decode()))")
    assert page.locator(".pictures img").evaluate_all(boxes) == before


def test_images_open_at_full_size_and_give_the_focus_back(visit, post):
    _, second = (
        pictures.stored(post.author, post=post, alt=alt, position=position)
        for position, alt in enumerate(["Hops", "<b>Barley</b>"])
    )
    page = visit("/")
    page.get_by_role("link", name="Hops").click()
    page.keyboard.press("ArrowRight")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("figcaption")).to_have_text("<b>Barley</b>")
    assert dialog.locator("img").get_attribute("src").endswith(f"/images/{second.key}.webp")
    assert not serious_violations(page)
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    expect(page.get_by_role("link", name="Hops")).to_be_focused()
