"""Set TALLYFEED_TEST_SCREENSHOTS to a folder to keep a picture of each step."""

import os
import re
from datetime import timedelta
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.sessions.models import Session
from django.utils import timezone
from playwright.sync_api import expect

from engagement import counts
from engagement.models import HourlyTotal, Like
from feed.accounts import tokens
from feed.models import ApiToken, Post, User
from feed.moderation import reports, tasks
from feed.posts import posts
from ranking.models import Ring
from ranking.trending import trending
from tests import factories, pictures, rings
from tests.feed.moderation import staff

# To preload, axe copies stylesheets into the page, which the policy rightly blocks.
AXE_OPTIONS = {"resultTypes": ["violations"], "preload": {"assets": []}}


def picture(page, name):
    if folder := os.environ.get("TALLYFEED_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"moderation-{name}.png", full_page=True)


@pytest.fixture
def boosted(transactional_db):
    """A post with 5 real likes, and 60 from a ring."""
    now = timezone.now()
    post = factories.post(
        factories.user("watchdeals", display_name="Watch Deals"),
        title="Genuine luxury watches at nine tenths off",
        body="Only today. Message me for the link, and tell your friends.",
        created_at=now - timedelta(hours=9),
    )
    members = factories.users(5, created_at=now - timedelta(days=400))
    ring = factories.users(60, created_at=now - timedelta(minutes=40))
    times = [now - timedelta(hours=hours) for hours in (8, 7, 7, 5, 2)]
    times += [now - timedelta(seconds=3 * n) for n in range(60, 0, -1)]
    Like.objects.bulk_create(
        Like(post=post, user=user, created_at=at)
        for user, at in zip(members + ring, times, strict=True)
    )
    factories.views(post, 31, at=now - timedelta(hours=6))
    counts.refresh()
    trending.recompute()
    tasks.watch()
    return post


def test_from_a_report_to_a_suspended_ring_and_back(visit, boosted):
    reader = visit(f"/posts/{boosted.pk}/report/", user=factories.user())
    reader.locator("[name=reason]").fill("These likes look bought.")
    reader.locator("[name=reason]").evaluate("field => field.form.requestSubmit()")
    reader.wait_for_url(lambda url: "/report/" not in url)

    def like_count():
        return reader.request.get(f"/api/v1/counts/?posts={boosted.pk}").json()["results"][0][
            "like_count"
        ]

    assert like_count() == 65

    page = visit("/admin/")
    page.get_by_label("Username").fill(staff.moderator("morgan").username)
    page.get_by_label("Password").fill(factories.PASSWORD)
    page.get_by_label("Password").press("Enter")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    picture(page, "1-overview")

    page.get_by_role("link", name="1 reported post").click()
    expect(page.get_by_text("These likes look bought.")).to_be_visible()
    picture(page, "2-queue")

    page.get_by_role("link", name=boosted.title).click()
    expect(page.get_by_text("60 likes from new accounts")).to_be_visible()
    picture(page, "3-post")

    page.get_by_role("link", name="Who liked it").click()
    page.get_by_role("link", name="Under a day").click()
    page.wait_for_url(re.compile("age=day"))
    page.locator("#action-toggle").check()
    page.get_by_role("button", name="Select all 60 likes").click()
    page.get_by_label("Action:").select_option("suspend")
    picture(page, "4-likers")
    page.get_by_role("button", name="Go").click()

    expect(page.get_by_role("heading", name="Suspend 60 accounts?")).to_be_visible()
    page.get_by_label("Reason").fill("A ring: one sign-up minute, one like each.")
    picture(page, "5-confirm")
    page.get_by_role("button", name="Suspend").click()
    expect(page.get_by_text("Suspended 60 accounts.")).to_be_visible()
    picture(page, "6-suspended")
    assert like_count() == 5

    page.get_by_role("link", name="Log", exact=True).click()
    picture(page, "7-log")
    page.get_by_role("link", name="Undo all 60").click()
    page.get_by_label("Reason").fill("They are a school class.")
    page.get_by_role("button", name="Undo suspension").click()
    expect(page.get_by_text("Undid the suspension of 60 accounts.")).to_be_visible()
    assert like_count() == 65
    assert not User.objects.filter(is_active=False).exists()


def test_an_edit_survives_an_expired_sign_in_and_the_authors_own_edit(visit, transactional_db):
    post = factories.post(title="Rude title", body="First line\nSecond line")
    page = visit(f"/admin/feed/post/{post.pk}/change/", user=staff.moderator("morgan"))
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Title").fill("Polite title")
    page.get_by_label("Reason").fill("A slur")
    posts.edit(user_id=post.author_id, post_id=post.pk, body="A longer body\nby the author")
    Session.objects.all().delete()
    page.get_by_role("button", name="Save").click()

    page.get_by_label("Username").fill("morgan")
    page.get_by_label("Password").fill(factories.PASSWORD)
    page.get_by_label("Password").press("Enter")
    expect(page.get_by_text("Polite title")).to_be_visible()
    picture(page, "unsent")
    page.get_by_role("button", name="Send it now").click()

    expect(page.get_by_role("heading", name="Saved meanwhile")).to_be_visible()
    picture(page, "conflict")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Polite title")).to_be_visible()
    assert Post.objects.get().body == "A longer body\nby the author"


# Ordinary words that wrap in the middle, and controls that must be scrolled sideways to be seen.
HARD_TO_USE = r"""() => {
    const faults = [], range = new Range();
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/(?<!\S)[A-Za-z]{2,12}(?!\S)/g)) {
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) faults.push(`"${word[0]}" is broken`);
        }
    }
    for (const control of document.querySelectorAll("a, button, input, select, textarea")) {
        if (control.getBoundingClientRect().right > innerWidth) {
            faults.push(`"${control.innerText || control.name}" is off the screen`);
        }
    }
    return faults;
}"""


@pytest.fixture
def reply(boosted):
    """A reported reply with images and a disguised link, which its author has edited since."""
    author = factories.user("ottoline", display_name="Ottoline", bio="Clocks and watches.")
    pictures.avatar(author)
    reply = posts.create(
        author_id=author.pk,
        reply_to=boosted.pk,
        format="markdown",
        body="Only a complete fool would believe this advertisement.",
        images=[{"id": pictures.stored(author).pk, "alt": alt} for alt in ("A wristwatch", "")],
    )
    reports.file(reporter_id=factories.user().pk, post_id=reply.pk, reason="Insulting a member")
    body = f"Please check with [your bank](https://bank.example/{'x' * 90}) before paying."
    posts.edit(user_id=author.pk, post_id=reply.pk, body=body)
    return reply


def test_on_a_phone_a_reply_is_hidden_with_a_message_and_that_is_undone(visit, reply):
    page = visit(
        "/admin/moderation/case/", user=staff.moderator(), viewport={"width": 390, "height": 800}
    )
    expect(page.get_by_text("Only a complete fool")).to_be_visible()
    page.get_by_role("link", name="Hide").click()
    page.get_by_label("Reason").fill("An insult, edited away")
    page.get_by_label("Message").fill("Please keep it friendly.")
    page.get_by_role("button", name="Hide").click()
    expect(page.get_by_role("link", name="Undo")).to_be_in_viewport()

    author = visit("/notifications/", user=reply.author)
    expect(author.get_by_text("Please keep it friendly.")).to_be_visible()
    expect(author.get_by_text("An insult")).to_have_count(0)

    page.goto(f"/admin/feed/post/{reply.pk}/change/")
    expect(page.locator(".images img").first).to_have_js_property("naturalWidth", 64)
    page.get_by_role("link", name="Log", exact=True).click()
    expect(page.get_by_role("link", name="Undo")).to_be_in_viewport()
    page.get_by_role("link", name="Undo").click()
    page.get_by_label("Reason").fill("They apologised")
    page.get_by_role("button", name="Restore").click()
    page.get_by_role("link", name="Reports", exact=True).click()
    expect(page.get_by_text("Insulting a member")).to_be_visible()


SCREENS = [("light", 1280), ("dark", 390)]
if os.environ.get("TALLYFEED_TEST_SCREENSHOTS"):
    SCREENS += [("dark", 1280), ("light", 390)]


@pytest.mark.parametrize(("scheme", "width"), SCREENS)
def test_every_page_is_accessible_fits_the_screen_and_obeys_the_policy(
    visit, boosted, reply, scheme, width
):
    superuser = factories.user("administrator", is_staff=True, is_superuser=True)
    tokens.issue(user_id=superuser.pk, service=True)
    desk = staff.signed_in(superuser)
    rings.community()
    rings.Plan(accounts=12).run()
    trending.recompute()
    for kind in ("bar", "dismiss", "reconcile", "lock"):
        reports.file(reporter_id=factories.user().pk, post_id=boosted.pk, reason="Spam")
        HourlyTotal.objects.filter(post_id=boosted.pk, views__gt=0).update(views=40)
        staff.decide(desk, kind, boosted, message="Cooling things down until tomorrow.")
    page = visit(user=superuser, color_scheme=scheme, viewport={"width": width, "height": 800})
    own = {
        "overview": "",
        "health": "health/",
        "queue": "moderation/case/",
        "reports": "moderation/report/",
        "suspicious": "moderation/burst/",
        "ring": f"decide/suspend/?ring={Ring.objects.get().pk}",
        "log": "moderation/entry/",
        "posts": "feed/post/",
        "post": f"feed/post/{boosted.pk}/change/",
        "reply": f"feed/post/{reply.pk}/change/",
        "hide": f"decide/hide/?ids={reply.pk}",
        "unlock": f"decide/unlock/?ids={reply.pk}",
        "image": f"decide/remove-image/?ids={reply.images.first().pk}",
        "avatar": f"decide/remove-avatar/?ids={reply.author_id}",
        "delete": f"feed/post/{boosted.pk}/delete/",
        "accounts": "feed/user/?q=watch",
        "account": f"feed/user/{reply.author_id}/change/",
        "tokens": "feed/apitoken/",
        "invitations": "joining/invitation/",
        "revoke": f"decide/revoke-token/?ids={ApiToken.objects.get().pk}",
        "dismiss": f"decide/dismiss/?ids={boosted.pk}",
        "clear": f"decide/clear/?ids={boosted.pk}",
        "likes": f"engagement/like/?account={Like.objects.last().user_id}",
    }
    faults = []
    for name, path in own.items():
        assert page.goto(f"/admin/{path}").ok
        page.locator("details.panel").evaluate_all("all => all.forEach(each => each.open = true)")
        picture(page, f"{scheme}-{width}-{name}")
        faults += [f"{name}: {fault}" for fault in page.evaluate(HARD_TO_USE)]
        if page.evaluate("document.documentElement.scrollWidth") > width:
            faults.append(f"{name} is too wide")
        faults += [
            f"{name}: {violation['id']} {violation['nodes'][0]['html']}"
            for violation in Axe().run(page, options=AXE_OPTIONS).response["violations"]
            if violation["impact"] in ("serious", "critical")
        ]

    for path in ("auth/group/", "django_celery_beat/periodictask/", "feed/user/"):
        for address in (path, f"{path}add/"):
            assert page.goto(f"/admin/{address}").ok
            picture(page, f"{scheme}-{width}-other-{address.replace('/', '-')}")
            if page.evaluate("document.documentElement.scrollWidth") > width:
                faults.append(f"{address} is too wide")
    assert not faults, "\n".join(faults)
