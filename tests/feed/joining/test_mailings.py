import pytest
from django.test import Client
from django.utils import timezone

from feed.joining import mailings
from feed.joining.models import Mailing
from feed.mail.models import OutgoingMail
from feed.models import Source, User
from tests import factories
from tests.feed.joining.steps import ask_for_reset, choose_password, days_pass, link_in, who

LIST = "/admin/joining/mailing/"


@pytest.fixture
def imported(outbox):
    """25 members who wait for an invitation, among some who need none."""
    source = Source.objects.create(name="old")
    factories.users(1, source=source)
    factories.users(1, source=source, email="away@example.org", suspended_at=timezone.now())
    factories.users(1, email="local@example.org")
    factories.user(source=source, email="back@example.org")
    return [factories.users(1, source=source, email=f"m{n}@example.org")[0] for n in range(25)]


def invite(owner, size):
    return owner.post(f"{LIST}add/", {"size": size, "message": "We <3 you"}, follow=True)


def run(times=1):
    for _ in range(times):
        mailings.running().update(sent_at=None)
        mailings.send_due()


def test_batches_are_paced_and_reach_each_member_once(imported, owner, outbox):
    invite(owner, 12)
    assert "is being sent" in invite(owner, 12).text
    assert not outbox
    mailings.send_due()
    mailings.send_due()
    assert "10 of 12" in owner.get(LIST).text
    run(2)
    assert (len(outbox), "Not yet invited: 13" in owner.get(LIST).text) == (12, True)
    invite(owner, 100)
    run(3)
    assert [message.to for message in outbox] == [[member.email] for member in imported]
    assert "No imported member is waiting" in invite(owner, 100).text


def test_a_stopped_batch_leaves_the_rest_for_the_next(imported, owner, outbox):
    invite(owner, 100)
    run()
    assert "Stopped" in owner.post(f"{LIST}{Mailing.objects.get().pk}/end/", follow=True).text
    run()
    assert (len(outbox), mailings.waiting().count()) == (10, 15)


@pytest.mark.django_db(transaction=True)
def test_two_workers_invite_nobody_twice(imported, owner, outbox):
    invite(owner, 100)
    factories.at_once(mailings.send_due, mailings.send_due)
    assert len(outbox) == mailings.AT_ONCE


def test_a_batch_waits_while_the_mail_server_takes_nothing(imported, owner, settings):
    settings.EMAIL_BACKEND = "feed.mail.backend.QueueBackend"
    invite(owner, 100)
    run(4)
    assert OutgoingMail.objects.count() == 20
    assert "Waiting for the mail server" in owner.get(LIST).text
    OutgoingMail.objects.all().delete()
    run()
    assert "Finished" in owner.get(LIST).text


def test_an_invitation_works_for_a_month_and_is_then_renewable(
    imported, owner, outbox, monkeypatch
):
    invite(owner, 2)
    run()
    first, second = (link_in(message.body) for message in outbox)
    assert "We <3 you" in outbox[0].body
    days_pass(monkeypatch, 29)
    assert who(choose_password(first)) == imported[0].username
    assert User.objects.get(pk=imported[0].pk).email_verified
    days_pass(monkeypatch, 2)
    assert "Get a new link" in Client().get(second).text
    ask_for_reset(imported[1].email)
    assert who(choose_password(link_in(outbox[-1].body))) == imported[1].username


def test_a_site_without_mail_starts_no_batch(imported, owner, settings):
    settings.MAIL_ENABLED = False
    assert "sends no email" in invite(owner, 5).text
    assert not Mailing.objects.exists()


def test_an_address_that_cannot_be_mailed_does_not_stall_a_batch(imported, owner, settings):
    settings.EMAIL_BACKEND = "feed.mail.backend.QueueBackend"
    User.objects.filter(pk=imported[0].pk).update(email="m@exampl\ufffd.org")
    invite(owner, 5)
    run()
    assert (OutgoingMail.objects.count(), mailings.running().exists()) == (4, False)
