"""Every page, filled with awkward text: accessible, inert, and no wider than a phone."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.db.models.functions import Now
from playwright.sync_api import expect

from engagement import counts, likes
from feed.accounts import follows, tokens
from feed.models import Mute, Post
from feed.posts import posts
from feed.stats import tally
from ranking import top
from ranking.trending import trending
from tests import factories, pictures

MARKUP = "\"'></title></textarea><img src=x onerror=alert(1)><script>alert(1)</script>{0}"
LINKS = 'javascript:alert(1) [a](javascript:alert(1)) https://example.com/"onclick="alert(1)'

INJECTED = (
    "img:not([src^='/images/']), script:not([src]), [onclick], [onerror], [style],"
    " [href^='javascript' i]"
)
MARKDOWN = (
    f"# Hops\n\n*One* `two` #hops @{'w' * 40} {MARKUP} {LINKS}\n\n{'> ' * 12}Deep\n\n"
    f"1. First\n   - Inner\n\n---\n\n```\n{'W' * 200}\n```"
)

GUEST_PATHS = [
    "/",
    "/posts/{other}/",
    "/tags/hops/",
    "/tags/unused/",
    "/top/?tag=hops&author=other",
    "/login/",
    "/signup/",
    "/reset/",
    "/how-we-count/",
    "/nothing/",
    "/notifications/confirm/nothing/",
]
MEMBER_PATHS = [
    "/following/",
    "/following/people/",
    "/liked/",
    "/trending/",
    "/for-you/",
    "/top/",
    "/search/?q={markup}",
    "/search/",
    "/search/?q=@other+inenr",
    "/search/?q=other",
    "/users/other/",
    "/users/other/replies/",
    "/followers/",
    "/posts/new/",
    "/posts/{own}/",
    "/posts/{other}/",
    "/posts/{reply}/",
    "/posts/{reply}/reply/",
    "/posts/{own}/edit/",
    "/posts/{own}/delete/",
    "/posts/{own}/stats/",
    "/stats/",
    "/posts/{own}/likes/",
    "/posts/{other}/report/",
    "/notifications/",
    "/settings/",
    "/settings/picture/",
    "/settings/muted/",
    "/settings/notifications/",
    "/settings/email/",
    "/settings/password/",
    "/settings/tokens/",
    "/settings/delete/",
]


@pytest.fixture
def site(transactional_db):
    me, other = (
        factories.user(name, display_name=MARKUP, bio=f"{MARKUP} {LINKS}")
        for name in ("w" * 40, "other")
    )
    body = f"{MARKUP}\n\n{LINKS}\n\n{'W' * 200}\n\nبيت جميل"
    own, theirs = (factories.post(author, title=MARKUP, body=body) for author in (me, other))
    thread = [theirs]
    for author in (other, me) * 3:
        thread.append(
            posts.create(
                author_id=author.pk, body=MARKDOWN, format="markdown", reply_to=thread[-1].pk
            )
        )
    Post.objects.filter(pk=thread[2].pk).update(hidden_at=Now())
    pictures.avatar(other)
    for post, alt in ((theirs, MARKUP), (theirs, ""), (thread[-1], MARKUP)):
        pictures.stored(post.author, post=post, size=(900, 300), alt=alt)
    follows.add(follower_id=me.pk, followed_id=other.pk)
    likes.add(user_id=me.pk, post_id=theirs.pk)
    likes.add(user_id=other.pk, post_id=own.pk)
    factories.likes(own, 3)
    Mute.objects.create(user=me, target=factories.user(display_name=MARKUP), kind="block")
    follows.add(follower_id=other.pk, followed_id=me.pk)
    tokens.issue(user_id=me.pk, name=MARKUP)
    counts.refresh()
    tally.refresh(seconds=600)
    trending.recompute()
    top.update(60)
    return me, {"own": own.pk, "other": theirs.pk, "reply": thread[-2].pk, "markup": MARKUP}


def serious_violations(page, **options):
    return [
        (violation["id"], [node["target"] for node in violation["nodes"]])
        for violation in Axe().run(page, options=options).response["violations"]
        if violation["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize("signed_in", [False, True])
def test_pages_are_accessible_and_keep_text_as_text(visit, site, signed_in):
    me, names = site
    page = visit(user=me if signed_in else None, viewport={"width": 375, "height": 700})
    for path in MEMBER_PATHS if signed_in else GUEST_PATHS:
        response = page.goto(path.format(**names))
        assert response.status == (404 if path.endswith("/nothing/") else 200), path
        policy = response.headers["content-security-policy"]
        assert "default-src 'self'" in policy
        assert "unsafe" not in policy
        assert page.locator(INJECTED).count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        assert not serious_violations(page), path


def test_the_dark_colours_have_enough_contrast(visit, site):
    me, names = site
    page = visit(user=me, color_scheme="dark")
    for path in (
        "/trending/",
        "/posts/{other}/#post-{reply}",
        "/notifications/",
        "/settings/delete/",
    ):
        page.goto(path.format(**names))
        assert not serious_violations(page, runOnly=["color-contrast"]), path


def test_markup_is_shown_as_typed_and_each_paragraph_has_its_own_direction(visit, site):
    _, names = site
    page = visit(f"/posts/{names['own']}/")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".name")).to_have_text(MARKUP)
    assert page.title().startswith(MARKUP)
    expect(page.locator(".prose a")).to_have_attribute("href", "https://example.com/")
    expect(page.locator(".prose p").first).to_have_css("direction", "ltr")
    expect(page.locator(".prose p").last).to_have_css("direction", "rtl")
