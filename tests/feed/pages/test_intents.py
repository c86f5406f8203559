"""What a guest pressed is done after signing in, and nothing else is."""

import pytest
from django.contrib.auth import get_user
from django.utils import timezone

from engagement.models import Like
from feed.models import Follow, Post
from tests import factories
from tests.feed.pages.browsing import Form, browser, sign_in

pytestmark = pytest.mark.django_db

PRESSED = {"liked": "true", "following": "true"}


@pytest.fixture(params=[Like, Follow])
def button(request, post):
    """The button's address, the page that it belongs to, and the rows that it makes."""
    page = (post if request.param is Like else post.author).get_absolute_url()
    return f"{page}{request.param.__name__.lower()}/", page, request.param.objects


def test_a_press_is_done_once_and_leads_to_its_page(user, button):
    (address, page, rows), guest = button, browser()
    landing = sign_in(guest.post(address, PRESSED, follow=True), user)
    assert (landing.wsgi_request.path, rows.count()) == (page, 1)
    rows.all().delete()
    guest.post("/logout/")
    sign_in(guest.get(f"/login/?next={page}"), user)
    assert not rows.exists()


def test_a_press_is_not_done_by_an_unrelated_sign_in(user, button):
    (address, _, rows), guest = button, browser()
    guest.post(address, PRESSED)
    sign_in(guest.get("/login/?next=/"), user)
    assert not rows.exists()


@pytest.mark.parametrize("origin", ["https://example.org", "null"])
def test_neither_a_link_nor_another_sites_form_presses_a_button(user, button, origin):
    (address, page, rows), client = button, browser()
    for _ in ("guest", "member"):
        assert client.post(address, PRESSED, headers={"Origin": origin}).status_code == 403
        assert client.get(address, PRESSED).status_code == 405
        sign_in(client.get(f"/login/?next={page}"), user)
    assert not rows.exists()


def test_a_press_on_a_page_from_before_signing_in_works(user, button):
    (address, _, rows), client = button, browser()
    sign_in(client.get("/login/"), user)
    client.post(address, PRESSED)
    assert rows.count() == 1


def test_signing_in_works_though_the_press_cannot_be_done(post):
    own, gone = browser(), browser()
    page = own.post(f"{post.author.get_absolute_url()}follow/", PRESSED, follow=True)
    assert "Edit profile" in sign_in(page, post.author).text
    page = gone.post(f"/posts/{post.pk}/like/", PRESSED, follow=True)
    Post.objects.update(deleted_at=timezone.now())
    assert sign_in(page, post.author).status_code == 404
    assert get_user(gone) == post.author


@pytest.mark.parametrize("path", ["/login/", "/signup/", "/logout/"])
def test_another_site_cannot_sign_anyone_in_up_or_out(user, path):
    form = Form(browser(user).get("/login/"))
    form.address = path
    other = {"username": factories.user().username, "password": factories.PASSWORD}
    assert form.send({"Origin": "https://example.org"}, **other).status_code == 403
    assert get_user(form.client) == user
