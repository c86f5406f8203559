import pytest
from django.contrib.auth import get_user

from feed.models import User
from tests import factories
from tests.factories import PASSWORD
from tests.feed.pages.browsing import Form, browser, sign_in


@pytest.mark.parametrize(
    ("path", "end"),
    [
        ("/login/", "/"),
        ("/login/?next=/liked/", "/liked/"),
        ("/login/?next=/login/", "/"),
        ("/login/?next=//example.com", "/"),
        ("/signup/", "/"),
    ],
)
def test_a_member_is_sent_on_from_the_guests_forms(member, path, end):
    assert member.get(path, follow=True).redirect_chain[-1] == (end, 302)


@pytest.mark.parametrize("path", ["/login/", "/signup/"])
@pytest.mark.parametrize("names_origin", [True, False])
def test_an_old_form_leads_on_after_a_sign_in_in_another_tab(user, path, names_origin):
    client = browser()
    old = Form(client.get(f"{path}?next=/liked/"))
    sign_in(client.get("/login/"), user)
    if not names_origin:
        client.defaults.clear()
    page = old.send(username=user.username, password=PASSWORD)
    assert (page.redirect_chain, get_user(client)) == ([("/liked/", 302)], user)


def test_an_old_form_can_sign_in_to_another_account(user):
    client, other = browser(), factories.user()
    old = client.get("/login/")
    sign_in(client.get("/login/"), user)
    sign_in(old, other)
    assert get_user(client) == other


def test_a_form_whose_cookie_has_gone_is_shown_again_and_another_sites_is_refused(user):
    client = browser()
    old = client.get("/login/")
    client.cookies.clear()
    again = sign_in(old, user)
    assert ("had expired" in again.text, get_user(client).is_authenticated) == (True, False)
    typed = {"username": user.username, "password": PASSWORD}
    assert Form(again).send({"Origin": "http://elsewhere"}, **typed).status_code == 403
    sign_in(again, user)
    assert get_user(client) == user


def test_the_only_superuser_cannot_delete_their_account(member, user):
    User.objects.update(is_staff=True, is_superuser=True)
    factories.user(is_staff=True, is_superuser=True, suspended_at=user.created_at)
    assert "only superuser" in member.post("/settings/delete/", {"password": PASSWORD}).text
    assert get_user(member) == user
    factories.user(is_staff=True, is_superuser=True)
    member.post("/settings/delete/", {"password": PASSWORD})
    assert not User.objects.filter(pk=user.pk, is_active=True).exists()
