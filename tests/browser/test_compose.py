"""What JavaScript adds to the form that writes a post."""

import pytest
from playwright.sync_api import expect

from feed.images.cleaning import MAX_BYTES
from feed.models import Post
from feed.posts import posts
from tests import pictures
from tests.browser.steps import Held, card, sign_in
from tests.browser.test_every_page import serious_violations

UPLOADS = "**/api/v1/images/"
TRANSFER = """([bytes, type]) => {
    const files = new DataTransfer();
    files.items.add(new File([new Uint8Array(bytes)], `${type}.png`, { type: "image/png" }));
    const options = { bubbles: true, cancelable: true, clipboardData: files, dataTransfer: files };
    const event = new (type === "paste" ? ClipboardEvent : DragEvent)(type, options);
    document.querySelector("[name=body]").dispatchEvent(event);
}"""


@pytest.fixture
def page(visit, user):
    return visit("/posts/new/", user=user)


def choose(page, **files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Add images").last.click()
    chooser.value.set_files(
        [{"name": name, "mimeType": "image/png", "buffer": data} for name, data in files.items()]
    )


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def posted(page):
    """The descriptions of the images of the post that the page leads to."""
    expect(page.locator("article.whole")).to_be_visible()
    return list(Post.objects.get().images.order_by("position").values_list("alt", flat=True))


def test_marks_go_on_and_off_and_the_preview_follows(page):
    text = page.get_by_label("Text")
    text.fill("word ")
    for step, expected in [
        ("Control+a", "word "),
        ("Control+b", "**word** "),
        ("Control+i", "***word*** "),
        ("Control+b", "*word* "),
        ("Control+z", "***word*** "),
    ]:
        text.press(step)
        expect(text).to_have_value(expected)
    press(page, "Preview")
    expect(page.locator(".preview em strong")).to_have_text("word")
    press(page, "Quote")
    expect(page.locator(".preview blockquote")).to_have_text("word")
    assert not Post.objects.exists()


def test_images_are_chosen_pasted_dropped_ordered_and_removed(page):
    choose(page, large=bytes(MAX_BYTES + 1), words=b"words", good=pictures.encode())
    expect(page.locator(".refusals p")).to_contain_text(["“large” was not", "“words” was not"])
    for way in ("paste", "drop"):
        page.evaluate(TRANSFER, [list(pictures.encode()), way])
    expect(page.locator(".thumb img")).to_have_count(3)
    for number, alt in enumerate("abc", 1):
        page.get_by_label(f"Description of image {number}").fill(alt)
    press(page, "Preview")
    expect(page.locator(".preview img")).to_have_count(3)
    assert not serious_violations(page)
    press(page, "Move image 3 earlier")
    press(page, "Remove image 1")
    press(page, "Post")
    assert posted(page) == ["c", "b"]


def test_posting_waits_for_an_upload_and_stops_if_it_fails(page):
    held = Held(page, UPLOADS)
    choose(page, good=pictures.encode())
    page.get_by_label("Description of image 1").fill("a")
    press(page, "Post")
    held.next().abort()
    expect(page.get_by_text("This was not sent")).to_be_visible()
    assert not Post.objects.exists()
    press(page, "Post")
    expect(page.get_by_role("progressbar")).to_be_visible()
    held.next().fulfill(status=503, headers={"Retry-After": "1"})
    held.answer_all()
    assert posted(page) == ["a"]


def test_images_outlive_a_reload_and_the_sign_in(page, user):
    choose(page, good=pictures.encode())
    page.get_by_label("Description of image 1").fill("a")
    expect(page.locator(".thumb img")).to_be_visible()
    page.reload()
    page.context.clear_cookies()
    choose(page, late=pictures.encode())
    expect(page.get_by_text("You are signed out")).to_be_visible()
    press(page, "Remove image 2")
    press(page, "Post")
    sign_in(page, user.username)
    expect(page.locator(".thumb img")).to_have_js_property("naturalWidth", 64)
    press(page, "Post")
    assert posted(page) == ["a"]
    page.goto("/posts/new/")
    expect(page.locator(".scripted .slot")).to_have_count(0)


def test_a_reply_in_place_outlives_back_until_it_is_cancelled(visit, user, post):
    reply = posts.create(author_id=post.author_id, body="First", reply_to=post.pk)
    page = visit(post.get_absolute_url(), user=user)
    link = card(page, reply).get_by_role("link", name="Reply to")
    link.click()
    page.keyboard.type("Half a thought")
    page.goto("/")
    page.go_back()
    expect(page.locator(".row textarea")).to_have_value("Half a thought")
    expect(page.get_by_label("Your reply")).to_be_empty()
    assert not serious_violations(page)
    press(page, "Cancel")
    expect(link).to_be_focused()
    page.reload()
    expect(link).to_have_attribute("aria-expanded", "false")


def test_a_reply_that_was_sent_comes_back_only_with_back(visit, user, post):
    page = visit(post.get_absolute_url(), user=user)
    choose(page, good=pictures.encode())
    page.get_by_label("Your reply").fill("Once")
    press(page, "Reply")
    expect(page.locator("article:target")).to_contain_text("Once")
    page.reload()
    expect(page.locator(".scripted [name=body]")).to_be_empty()
    page.go_back()
    expect(page.locator(".thumb img")).to_be_visible()
    press(page, "Reply")
    expect(page.locator("article:target").or_(page.get_by_text("already posted"))).to_be_visible()
    assert Post.objects.filter(body="Once").count() == 1
