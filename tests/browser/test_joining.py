import re
import zipfile

import pytest
from playwright.sync_api import expect

from feed.models import Source
from feed.moderation import decisions
from feed.site import current
from tests import factories
from tests.browser.steps import sign_in
from tests.browser.test_every_page import MARKUP, serious_violations


@pytest.fixture(params=[(375, "dark"), (1280, "light")], ids=["phone", "desktop"])
def screen(request):
    width, scheme = request.param
    return {"viewport": {"width": width, "height": 800}, "color_scheme": scheme}


@pytest.fixture
def owner(transactional_db, settings):
    settings.MAIL_ENABLED = True
    current.change(joining="invitation", contact="Write to help@example.org")
    return factories.user("founder", is_staff=True, is_superuser=True)


def check(page, heading):
    expect(page.get_by_role("heading", name=heading, level=1)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not serious_violations(page)


def test_an_invited_visitor_joins_verifies_and_takes_their_data(visit, owner, screen, mailoutbox):
    admin = visit("/admin/joining/invitation/", user=owner, **screen)
    admin.get_by_role("link", name="Make a link").click()
    admin.get_by_label("Who is it for?").fill(MARKUP)
    admin.get_by_label("Uses").fill("5")
    admin.get_by_role("button", name="Make the link").click()
    check(admin, "New invitation link")
    link = admin.get_by_label("Copy the link").input_value()

    page = visit(link, **screen)
    page.get_by_label("Email").fill("ada@example.org")
    sign_in(page, "ada")
    expect(page.get_by_text("Welcome, ada")).to_be_visible()
    page.goto("/settings/email/")
    check(page, "Settings")
    page.goto(re.search(r"http\S+", mailoutbox[0].body)[0])
    check(page, "Is @ada your account?")
    page.get_by_role("button", name="Verify my address").click()
    check(page, "Your address is verified")
    page.goto("/settings/download/")
    for _ in range(2):
        with page.expect_download() as download:
            page.get_by_role("button", name="Download my data").click()
        with zipfile.ZipFile(download.value.path()) as archive:
            assert b"ada@example.org" in archive.read("profile.json")

    admin.get_by_role("link", name="Invitation links").click()
    check(admin, "Invitation links")
    admin.get_by_role("button", name="Revoke").click()
    expect(admin.get_by_text("Revoked", exact=True)).to_be_visible()
    check(visit(link, **screen), "This invitation is revoked")


def test_the_owner_invites_imported_members_and_a_suspended_one_hears_why(visit, owner, screen):
    factories.users(3, source=Source.objects.create(name="old"), email="ada@example.org")
    admin = visit("/admin/joining/mailing/", user=owner, **screen)
    admin.get_by_role("link", name="Invite a batch").click()
    check(admin, "Invite a batch")
    admin.get_by_role("button", name="Send").click()
    expect(admin.get_by_text("0 of 3")).to_be_visible()
    check(admin, "Invitations to imported members")

    eve = factories.user("eve")
    decisions.take("suspend", moderator=owner, ids=[eve.pk], reason="Spam", message=MARKUP)
    page = visit("/login/", **screen)
    sign_in(page, "eve")
    check(page, "This account is suspended")
    expect(page.locator("blockquote")).to_have_text(MARKUP)
