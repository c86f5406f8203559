"""From an empty site to a branded community that takes members by invitation."""

import pytest
from django.core.management import call_command
from playwright.sync_api import expect

from tests import factories, pictures
from tests.browser.steps import sign_in
from tests.browser.test_every_page import serious_violations

NAME = "The Northern Homebrew Guild"
DESCRIPTION = "Recipes, failures and tasting notes from people who brew in their kitchens."
RULES = (
    "## Be kind\n\nEveryone's first batch was bad.\n\n## No selling\n\n- No shops\n- No referrals"
)


def check(page, heading):
    expect(page.get_by_role("heading", name=heading, level=1)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not serious_violations(page)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).last.click()


def open_menu(page, item):
    page.locator(".menu summary").click()
    press(page, item, "link")


def decide(page, action):
    press(page, action, "link")
    page.get_by_label("Reason").fill("Agreed at the meeting")
    press(page, action)


@pytest.mark.parametrize(("width", "scheme"), [(375, "dark"), (1280, "light")])
def test_an_owner_sets_up_a_community_without_a_shell(visit, monkeypatch, width, scheme):
    screen = {"viewport": {"width": width, "height": 800}, "color_scheme": scheme}
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", factories.PASSWORD)
    call_command("createsuperuser", username="founder", interactive=False)

    owner = visit("/login/", **screen)
    sign_in(owner, "founder")
    press(owner, "Give the site its name, look and rules", "link")
    owner.get_by_label("Name", exact=True).fill(NAME)
    owner.get_by_label("Description").fill(DESCRIPTION)
    logo = {"name": "logo.png", "mimeType": "image/png", "buffer": pictures.encode()}
    owner.get_by_label("Logo").set_input_files(logo)
    owner.get_by_label("Accent colour").fill("#ffcc00")
    owner.get_by_label("By invitation").check()
    owner.get_by_label("Whom to ask").fill("Write to hello@example.org")
    owner.get_by_label("About").fill("We meet on **Tuesdays**.")
    owner.get_by_label("Rules").fill(RULES)
    press(owner, "Save")
    expect(owner.get_by_text("settings are saved")).to_be_visible()
    check(owner, "Site settings")
    press(owner, "Make an invitation link", "link")
    owner.get_by_label("Who is it for?").fill("Ada")
    press(owner, "Make the link")
    invitation = owner.get_by_label("Copy the link").input_value()

    ada = visit(invitation, **screen)
    expect(ada.locator("main").get_by_role("link", name="Rules")).to_be_visible()
    expect(ada.get_by_role("link", name="Join")).to_have_count(0)
    check(ada, f"Join {NAME}")
    sign_in(ada, "ada")
    press(ada, "Write", "link")
    ada.get_by_label("Title").fill("Start here")
    ada.get_by_label("Text").fill("Tell us what you are brewing.")
    press(ada, "Post")
    expect(ada.get_by_role("heading", name="Start here", level=1)).to_be_visible()

    press(owner, "Accounts", "link")
    owner.get_by_role("link", name="ada").click()
    decide(owner, "Make moderator")
    ada.reload()
    open_menu(ada, "Moderation")
    expect(ada.locator("#site-name")).to_contain_text(NAME)
    press(ada, "Posts", "link")
    press(ada, "Start here", "link")
    decide(ada, "Pin")
    expect(ada.get_by_text("Pinned 1 post.")).to_be_visible()

    guest = visit("/", **screen)
    expect(guest).to_have_title(f"Latest · {NAME}")
    expect(guest.locator("main")).to_contain_text(DESCRIPTION)
    expect(guest.get_by_label("Pinned posts")).to_contain_text("Start here")
    expect(guest.locator(".brand img")).to_have_js_property("naturalWidth", 64)
    join = guest.get_by_role("link", name="Join")
    accent = {"light": "rgb(117, 94, 0)", "dark": "rgb(255, 204, 0)"}[scheme]
    check(guest, "Latest")
    expect(join).to_have_css("background-color", accent)
    press(guest, "Rules", "link")
    check(guest, "Rules")
    join.click()
    expect(guest.locator("main")).to_contain_text("hello@example.org")
    expect(guest.get_by_label("Username")).to_have_count(0)
