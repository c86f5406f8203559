import pytest
from django.contrib.auth.hashers import MD5PasswordHasher
from django.test import Client

from feed.accounts import accounts
from feed.joining import emails
from feed.models import User
from tests import factories
from tests.factories import PASSWORD
from tests.feed.joining.steps import (
    ADDRESS,
    ask_for_reset,
    choose_password,
    days_pass,
    link_in,
    sign_in,
    sign_up,
    who,
)
from tests.feed.moderation.staff import signed_in


@pytest.fixture
def ada(outbox):
    return signed_in(factories.user("ada", email=ADDRESS, email_verified=True))


def change(client, address):
    return client.post("/settings/email/", {"email": address, "password": PASSWORD}, follow=True)


def address_of(username):
    return User.objects.values_list("email", "email_verified").get(username=username)


def test_an_address_counts_for_nothing_until_its_link_is_used(outbox):
    sign_up("ada", email=ADDRESS)
    link = link_in(outbox[0].body)
    assert "Is @ada your account?" in Client().get(link).text
    ask_for_reset(ADDRESS)
    ask_for_reset("ada")
    assert (len(outbox), who(sign_in(ADDRESS))) == (1, "")
    for _ in range(2):
        assert "is verified" in Client().post(link, follow=True).text
    assert who(sign_in(ADDRESS.upper())) == "ada"


def test_without_mail_an_address_is_stored_as_typed(db, mailoutbox):
    change(sign_up("ada", email="old@example.org").client, ADDRESS)
    assert (address_of("ada"), mailoutbox) == ((ADDRESS, False), [])


def test_the_old_address_stays_until_the_new_is_verified_and_hears_of_both(ada, outbox):
    change(ada, "new@example.org")
    verification, warning = outbox
    assert (verification.to, warning.to) == (["new@example.org"], [ADDRESS])
    assert address_of("ada") == (ADDRESS, True)
    ada.post(link_in(verification.body))
    assert address_of("ada") == ("new@example.org", True)
    assert (outbox[2].to, "has changed" in outbox[2].subject) == ([ADDRESS], True)


def test_the_old_address_hears_of_a_removal_and_of_an_operators_change(ada, outbox):
    accounts.set_email(user_id=User.objects.get().pk, email="new@example.org")
    assert address_of("ada") == ("new@example.org", False)
    change(ada, "")
    assert [message.to for message in outbox] == [[ADDRESS], ["new@example.org"]]


@pytest.mark.parametrize("ending", ["reset", "cancel", "another"])
def test_a_change_that_was_called_off_cannot_be_finished(ada, outbox, ending):
    change(ada, "eve@example.org")
    if ending == "reset":
        ask_for_reset(ADDRESS)
        choose_password(link_in(outbox[-1].body))
    elif ending == "cancel":
        ada.post("/settings/email/cancel/")
    else:
        change(ada, "other@example.org")
    assert "no longer waiting" in Client().post(link_in(outbox[0].body)).text
    assert address_of("ada") == (ADDRESS, True)


def test_a_cut_or_old_link_says_so(outbox, monkeypatch):
    sign_up("ada", email=ADDRESS)
    link = link_in(outbox[0].body)
    assert "not copied whole" in Client().post(f"{link[:-3]}/").text
    days_pass(monkeypatch, 4)
    assert "more than 3 days old" in Client().post(link).text


def test_a_stored_address_can_be_verified_from_settings(outbox):
    client = signed_in(factories.user("ada", email=ADDRESS))
    client.post("/settings/email/send/")
    client.post(link_in(outbox[0].body))
    assert (address_of("ada"), len(outbox)) == ((ADDRESS, True), 1)


@pytest.mark.parametrize("spelling", ["Eve@example.org", "eve+{}@example.org", "e{}ve@gmail.com"])
def test_a_mailbox_gets_few_links_however_many_accounts_ask(outbox, spelling):
    for number in range(5):
        sign_up(
            f"guest{number}",
            email=spelling.format(number if "+" in spelling else "." * (number % 2)),
        )
    assert len(outbox) == emails.LINKS_A_DAY


def test_other_spellings_of_a_mailbox_share_its_links(outbox):
    spellings = ["eve@example.org", "eve@\uff45xample.org", "eve@exam\u00adple.org"]
    for number, spelling in enumerate([*spellings, '"eve"@example.org']):
        sign_up(f"guest{number}", email=spelling)
    assert len(outbox) == emails.LINKS_A_DAY


def test_an_address_that_cannot_be_mailed_is_refused(ada, outbox):
    assert "Enter a valid email address" in change(ada, "ada@exampl\ufffd.org").text
    assert not outbox


def test_one_account_can_ask_few_addresses(outbox, user):
    client = signed_in(user)
    pages = [change(client, f"stranger{number}@example.org") for number in range(4)]
    assert (len(outbox), "Try again tomorrow" in pages[-1].text) == (emails.LINKS_A_DAY, True)


def test_strangers_who_use_up_an_addresss_links_cannot_keep_its_owner_out(outbox):
    for number in range(emails.LINKS_A_DAY):
        sign_up(f"stranger{number}", email=ADDRESS)
    own = sign_up("ada", email=ADDRESS).client
    own.post(link_in(outbox[0].body))
    assert [user.username for user in User.objects.exclude(email="")] == ["ada"]


def test_no_answer_tells_whether_an_address_is_known(ada, outbox):
    def answers(name, address):
        pages = [sign_up(name, email=address), sign_in(address, "wrong"), ask_for_reset(address)]
        pages.append(change(pages[0].client, address))
        notices = [
            page.text.count('class="notice') + page.text.count("errorlist") for page in pages
        ]
        return notices, [(page.status_code, page.redirect_chain) for page in pages]

    assert answers("bob", ADDRESS) == answers("eve", "nobody@example.org")


def test_a_refused_sign_in_hashes_as_often_for_any_address(ada, monkeypatch):
    for _ in range(5):
        factories.user(email="shared@example.org")
    hashed, encode = [], MD5PasswordHasher.encode
    monkeypatch.setattr(MD5PasswordHasher, "encode", lambda *a: hashed.append(1) or encode(*a))
    counts = set()
    for address in (ADDRESS, "shared@example.org", "nobody@example.org"):
        hashed.clear()
        sign_in(address, "wrong")
        counts.add(len(hashed))
    assert len(counts) == 1


def test_the_verified_owner_of_a_long_address_signs_in_whoever_else_gave_it(outbox):
    address = f"{'a' * 50}@example.org"
    factories.users(10, email=address)
    factories.user("ada", email=address, email_verified=True, signed_up=True)
    factories.users(10, email=address)
    assert who(sign_in(address)) == "ada"
