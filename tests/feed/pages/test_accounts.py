import re

import pytest
from django.contrib.auth import get_user
from django.contrib.auth.hashers import make_password
from django.test import Client
from django.utils import timezone

from engagement import counts, likes
from engagement.likes import AccountInactive
from engagement.models import View
from feed import deletion
from feed.accounts import tokens
from feed.http import ratelimits
from feed.models import ApiToken, User
from feed.pages import forms
from tests import factories
from tests.factories import PASSWORD
from tests.feed.pages.markup import Document

pytestmark = pytest.mark.django_db

NEW = {"new_password1": "a new long phrase", "new_password2": "a new long phrase"}


def signed_in(client):
    return get_user(client).is_authenticated


def test_signing_up_signs_in_and_returns_to_the_page(client):
    data = {"username": "Ada", "password": PASSWORD, "next": "/trending/"}
    assert client.post("/signup/", data).url == "/trending/"
    assert get_user(client).username == "Ada"


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ({"username": "ADA"}, "is taken"),
        ({"username": "two words"}, "Use only the letters"),
        ({"username": "a" * 41}, "at most 40"),
        ({"password": "password"}, "too common"),
        ({"email": "nope"}, "valid email"),
    ],
)
def test_a_refused_sign_up_says_why(client, data, problem):
    factories.user("ada")
    response = client.post("/signup/", {"username": "grace", "password": PASSWORD} | data)
    assert problem in response.text
    assert User.objects.count() == 1


def test_the_operator_can_close_sign_up(client, settings):
    assert "/signup/" in client.get("/login/").text
    settings.SIGNUP_OPEN = False
    response = client.post("/signup/", {"username": "ada", "password": PASSWORD})
    assert (response.status_code, User.objects.count()) == (403, 0)
    assert "/signup/" not in client.get("/login/").text


@pytest.mark.parametrize(("onward", "expected"), [("/liked/", "/liked/"), ("//example.com", "/")])
def test_signing_in_returns_to_a_page_of_this_site(client, user, onward, expected):
    data = {"username": user.username.upper(), "password": PASSWORD, "next": onward}
    assert client.post("/login/", data).url == expected
    assert client.get("/logout/").status_code == 405
    assert signed_in(client)
    client.post("/logout/")
    assert not signed_in(client)


def test_a_suspended_account_cannot_sign_in(client, user):
    User.objects.update(suspended_at=timezone.now())
    response = client.post("/login/", {"username": user.username, "password": PASSWORD})
    assert ("is suspended" in response.text, signed_in(client)) == (True, False)


def test_respelling_a_username_earns_no_more_guesses(client, monkeypatch):
    monkeypatch.setitem(ratelimits.RULES, "sign_in", ratelimits.Rule(1, 100, 60))
    names = ["ada", "ADA", " ada ", "\uff41da", "grace"]
    statuses = [client.post("/login/", {"username": name}).status_code for name in names]
    assert statuses == [200, 429, 429, 429, 200]


def test_signing_in_works_without_redis(client, user, redis_down):
    client.post("/login/", {"username": user.username, "password": PASSWORD})
    assert signed_in(client)


def test_a_new_password_signs_out_only_the_other_devices(member, user):
    other = Client()
    other.force_login(user)
    assert "incorrectly" in member.post("/settings/password/", {"old_password": "x", **NEW}).text
    member.post("/settings/password/", {"old_password": PASSWORD, **NEW})
    assert signed_in(member)
    assert not signed_in(other)
    assert User.objects.get().check_password(NEW["new_password1"])


def test_the_profile_form_saves_only_what_it_shows(member, user):
    data = {"display_name": "עדה", "bio": "Counts things", "is_staff": "on", "email": "a@b.cd"}
    page = member.post("/settings/", data, follow=True).text
    assert "עדה" in page
    assert "Counts things" in page
    assert User.objects.values_list("is_staff", "email").get() == (False, "")


def test_changing_the_email_address_takes_the_password(member):
    member.post("/settings/email/", {"email": "ada@example.com", "password": "wrong"})
    assert User.objects.get().email == ""
    member.post("/settings/email/", {"email": "ada@example.com", "password": PASSWORD})
    assert User.objects.get().email == "ada@example.com"


def test_a_form_in_flight_writes_nothing_to_an_account_that_has_just_been_deleted(user):
    form = forms.ChangePasswordForm(user, {"old_password": PASSWORD, **NEW})
    assert form.is_valid()
    deletion.delete_account(user_id=user.pk)
    with pytest.raises(AccountInactive):
        form.save()
    stored = User.objects.get()
    assert not stored.is_active
    assert not stored.has_usable_password()


def test_upgrading_a_password_hash_leaves_a_suspension(settings, user):
    User.objects.update(suspended_at=timezone.now())
    settings.PASSWORD_HASHERS = [
        "django.contrib.auth.hashers.ScryptPasswordHasher",
        *settings.PASSWORD_HASHERS,
    ]
    assert user.check_password(PASSWORD)
    stored = User.objects.get()
    assert stored.password.startswith("scrypt")
    assert not stored.is_active


def test_a_token_takes_the_password_and_counts_as_a_sign_in(member, monkeypatch):
    monkeypatch.setitem(ratelimits.RULES, "sign_in", ratelimits.Rule(2, 100, 60))
    assert "required" in member.post("/settings/tokens/", {"name": "Script"}).text
    data = {"name": "Script", "password": "wrong"}
    assert "not your password" in member.post("/settings/tokens/", data).text
    assert member.post("/settings/tokens/", data | {"password": PASSWORD}).status_code == 429
    assert not ApiToken.objects.exists()


def test_a_new_password_ends_personal_tokens_and_says_so(member, user):
    held = [tokens.issue(user_id=user.pk, service=service) for service in (False, False, True)]
    page = member.post("/settings/password/", {"old_password": PASSWORD, **NEW}, follow=True)
    assert "Your 2 personal API tokens no longer work" in page.text
    assert [bool(tokens.find(token)) for token in held] == [False, False, True]


def test_signing_in_after_signing_out_lasts_the_usual_time(member, user, settings):
    member.post("/logout/")
    member.post("/login/", {"username": user.username, "password": PASSWORD})
    assert member.session.get_expiry_age() == settings.SESSION_COOKIE_AGE


def test_a_known_and_an_unknown_address_get_the_same_answer(client, settings):
    settings.MAIL_ENABLED = True
    factories.user(email="ada@example.com")
    known, unknown = (
        client.post("/reset/", {"email": email}, follow=True)
        for email in ("ada@example.com", "nobody@example.com")
    )
    assert (known.redirect_chain, known.text) == (unknown.redirect_chain, unknown.text)


def test_reset_is_off_and_says_so_until_mail_is_configured(client, mailoutbox):
    factories.user(email="ada@example.com")
    assert "reset is off" in client.get("/reset/").text
    assert "reset is off" in client.post("/reset/", {"email": "ada@example.com"}).text
    assert not mailoutbox


@pytest.fixture
def reset_link(client, settings, mailoutbox):
    settings.MAIL_ENABLED = True
    User.objects.create(username="imported", email="ada@example.com", password=make_password(None))
    for email in ("ADA@example.com", "nobody@example.com"):
        assert "Check your email" in client.post("/reset/", {"email": email}, follow=True).text
    [message] = mailoutbox
    return re.search(r"http://testserver(/reset/\S+)", message.body)[1]


def test_an_imported_account_gets_its_first_password_by_email(client, reset_link):
    client.post(client.get(reset_link).url, NEW)
    assert get_user(client).check_password(NEW["new_password1"])
    assert "no longer works" in Client().get(reset_link).text


def test_a_reset_ends_personal_tokens_and_says_so(client, reset_link):
    token = tokens.issue(user_id=User.objects.get().pk)
    page = client.post(client.get(reset_link).url, NEW, follow=True)
    assert "Your personal API token no longer works" in page.text
    assert tokens.find(token) is None


def test_a_reset_link_stops_at_a_suspension(client, reset_link):
    form = client.get(reset_link).url
    User.objects.update(suspended_at=timezone.now())
    assert "no longer works" in client.post(form, NEW).text
    assert not User.objects.get().has_usable_password()


def test_a_token_is_shown_once_and_revoked_only_by_its_owner(member, user):
    response = member.post("/settings/tokens/", {"name": "Script", "password": PASSWORD})
    token = re.search(r"tf_[\w-]{40,}", response.text)[0]
    assert "no-store" in response["Cache-Control"]
    assert token not in member.get("/settings/tokens/").text
    path = f"/settings/tokens/{ApiToken.objects.get().pk}/revoke/"
    stranger = Client()
    stranger.force_login(factories.user())
    stranger.post(path)
    assert tokens.find(token) == (user, False)
    member.post(path)
    assert tokens.find(token) is None


@pytest.mark.django_db(transaction=True)
def test_deleting_an_account_takes_its_likes_and_the_link_to_its_views(member, user, post):
    factories.likes(post, 2)
    likes.add(user_id=user.pk, post_id=post.pk)
    member.post("/api/v1/views/", {"posts": [post.pk]}, content_type="application/json")
    factories.post(user)
    assert "not your password" in member.post("/settings/delete/", {"password": "x"}).text
    assert counts.for_list([post.pk])[post.pk].likes == 3

    page = Document(member.post("/settings/delete/", {"password": PASSWORD}, follow=True))

    assert not signed_in(member)
    assert (page.post_ids, page.likes) == ([post.pk], [(2, False)])
    assert not User.objects.filter(viewer_key=View.objects.get().viewer).exists()
    assert member.get(user.get_absolute_url()).status_code == 404


def test_one_address_cannot_lock_a_name_out_but_many_meet_a_ceiling(client, user, monkeypatch):
    monkeypatch.setitem(ratelimits.RULES, "sign_in", ratelimits.Rule(2, 100, 60))
    monkeypatch.setitem(ratelimits.RULES, "sign_in_name", ratelimits.Rule(4, 100, 60))

    def guess(address):
        wrong = {"username": user.username, "password": "wrong"}
        return Client(REMOTE_ADDR=address).post("/login/", wrong).status_code

    assert [guess("127.0.0.2") for _ in range(6)] == [200, 200, 429, 429, 429, 429]
    client.post("/login/", {"username": user.username, "password": PASSWORD})
    assert signed_in(client)
    assert [guess("127.0.0.3"), guess("127.0.0.4")] == [200, 429]
