import pytest
from playwright.sync_api import expect

from feed.accounts import follows
from feed.notifications import decisions, subscriptions
from feed.notifications.models import Subscription
from tests import factories
from tests.browser.test_every_page import MARKUP, serious_violations
from tests.feed.notifications.steps import run_jobs, write

PHONE = {"width": 375, "height": 700}


@pytest.fixture
def ada(transactional_db):
    """A member with a notification of each kind."""
    ada = factories.user("ada", email="ada@example.org", email_verified=True)
    bob = factories.user("bob", display_name=MARKUP)
    post = write("How do you keep basil alive indoors?", by=ada)
    factories.likes(post, 5)
    follows.add(follower_id=bob.pk, followed_id=ada.pk)
    write(f"@ada {MARKUP} {'W' * 200}", by=bob)
    write("A south window, and water from below.", by=bob, to=post)
    run_jobs()
    decisions.notify([(ada.pk, post.pk)], summary="A moderator locked a thread.", message=MARKUP)
    return ada


@pytest.mark.parametrize("script", [True, False])
def test_the_badge_leads_to_what_is_new_and_then_goes(visit, ada, script):
    page = visit("/", user=ada, viewport=PHONE, java_script_enabled=script)
    expect(page.locator(".badge")).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Notifications 5 unread").click()
    expect(page.locator(".notices .unread")).to_have_count(5)
    expect(page.locator(".badge")).to_have_count(0)
    page.get_by_role("link", name="A south window").click()
    expect(page.locator("main")).to_contain_text("water from below")
    expect(page.locator(".badge")).to_have_count(0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_list_is_accessible_and_keeps_text_as_text(visit, ada, scheme):
    # As a prefetch, so that the badge and the button stay to be checked.
    options = {"color_scheme": scheme, "extra_http_headers": {"Purpose": "prefetch"}}
    page = visit("/notifications/", user=ada, viewport=PHONE, **options)
    expect(page.locator(".notices blockquote")).to_have_text(MARKUP)
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not serious_violations(page)
    page.get_by_role("button", name="Mark all as read").click()
    expect(page.locator(".badge")).to_have_count(0)


def test_mail_is_turned_on_in_settings_and_off_by_its_link(visit, ada, settings):
    settings.MAIL_ENABLED = True
    page = visit("/settings/notifications/", user=ada, viewport=PHONE)
    page.get_by_role("button", name="Turn email on").click()
    expect(page.get_by_text("Email is on.")).to_be_visible()
    assert not serious_violations(page)

    signed_out = visit(subscriptions.unsubscribe_link(Subscription.objects.get()), viewport=PHONE)
    assert not serious_violations(signed_out)
    signed_out.get_by_role("button", name="Unsubscribe").click()
    expect(signed_out.get_by_role("heading", name="You are unsubscribed")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Email is off.")).to_be_visible()
