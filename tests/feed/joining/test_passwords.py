import pytest
from django.test import Client
from django.utils import timezone

from feed import deletion
from feed.accounts import accounts
from feed.joining import passwords
from feed.models import User
from feed.moderation.models import Entry
from feed.site import current
from tests import factories
from tests.feed.joining.steps import (
    ADDRESS,
    NEW,
    ask_for_reset,
    choose_password,
    days_pass,
    link_in,
    sign_in,
    who,
)
from tests.feed.moderation.staff import Form, decide


@pytest.fixture
def ada(db):
    return factories.user("ada", email=ADDRESS)


@pytest.fixture
def link(ada, outbox):
    ask_for_reset(ADDRESS)
    return link_in(outbox[0].body)


def test_a_reset_reaches_a_stored_address_and_verifies_it(link):
    assert who(choose_password(link)) == "ada"
    assert User.objects.get().email_verified


def test_ten_older_accounts_with_my_address_do_not_cost_me_my_reset(outbox):
    factories.users(10, email=ADDRESS)
    factories.user("ada", email=ADDRESS)
    ask_for_reset(ADDRESS)
    [message] = outbox
    assert who(choose_password(link_in(message.body))) == "ada"


def test_behind_any_number_of_accounts_a_username_reaches_its_own(ada, outbox):
    factories.users(passwords.MAX_LISTED, email=ADDRESS)
    ask_for_reset(ADDRESS)
    assert "ask again with its username" in outbox[0].body
    ask_for_reset("@Ada")
    assert who(choose_password(link_in(outbox[1].body))) == "ada"


def test_a_look_alike_address_gets_no_link_for_mine(ada, outbox):
    User.objects.update(email="kim@example.org")
    factories.user("eve", email="k\u0131m@example.org")
    ask_for_reset("k\u0131m@example.org")
    assert all(m.to == ["kim@example.org"] for m in outbox if "account ada" in m.body)
    assert any("account eve" in message.body for message in outbox)


def test_a_link_outlives_a_sign_in_elsewhere_even_one_that_upgrades_the_hash(link, settings):
    settings.PASSWORD_HASHERS = ["feed.accounts.hashers.Argon2", *settings.PASSWORD_HASHERS]
    assert who(sign_in("ada")) == "ada"
    assert User.objects.get().password.startswith("argon2")
    assert who(choose_password(link)) == "ada"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda ada: accounts.set_password(user=ada, password="x"), "password has been changed"),
        (lambda ada: accounts.set_email(user_id=ada.pk, email=""), "address has changed"),
        (lambda ada: User.objects.update(suspended_at=timezone.now()), "is suspended"),
        (lambda ada: deletion.delete_account(user_id=ada.pk), "has been deleted"),
    ],
)
def test_a_dead_link_and_its_open_form_give_the_true_reason(link, ada, client, change, reason):
    form = client.get(link).url
    change(ada)
    assert reason in Client().get(link).text
    assert reason in client.post(form, NEW).text


def test_a_cut_altered_old_or_forgotten_link_says_so(link, client, monkeypatch):
    for wrong in (f"{link[:-3]}/", link.replace("/r-", "/i-"), "/reset/x/y/"):
        assert "not copied whole" in client.get(wrong).text
    assert "Open the link again" in Client().get(client.get(link).url).text
    days_pass(monkeypatch, 3.1)
    assert "more than 3 days old" in Client().get(link).text


def test_going_back_to_a_used_form_says_that_it_was_used(link, client):
    form = client.get(link).url
    client.post(form, NEW)
    assert "has been used" in client.get(form).text


def test_a_suspended_member_hears_why_after_the_right_password_or_by_mail(ada, owner, outbox):
    current.change(contact="help@example.org")
    decide(owner, "suspend", ada, reason="Private", message="Back on <b>Monday</b>")
    for name in ("ada", ADDRESS):
        page = sign_in(name)
        assert (page.status_code, who(page)) == (403, "")
        assert "Back on &lt;b&gt;Monday" in page.text
        assert "help@example.org" in page.text
        assert "Private" not in page.text
        assert "suspended" not in sign_in(name, "wrong").text
    assert "suspended" not in ask_for_reset(ADDRESS).text
    [body] = [message.body for message in outbox]
    assert "Back on <b>Monday</b>" in body
    assert "help@example.org" in body
    assert "Private" not in body
    assert "/reset/" not in body


def test_a_superuser_gives_a_link_that_is_logged_shown_once_and_works_once(ada, owner):
    path = "/admin/joining/invitation/password/"
    form = Form(owner.get(path, {"username": "ada"})).values | {"reason": "Asked in person"}
    assert "No active account" in owner.post(path, form | {"username": "nobody"}).text
    link = link_in(owner.post(path, form).text)
    assert "/reset/" not in owner.post(path, form).text
    entry = Entry.objects.get(account_id=ada.pk)
    assert entry.decision.reason == "Asked in person (made a set-password link)"
    assert who(choose_password(link)) == "ada"
    assert not User.objects.get(pk=ada.pk).email_verified
    assert "has been used" in Client().get(link).text
