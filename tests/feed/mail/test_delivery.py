from contextlib import ExitStack
from datetime import timedelta

import pytest
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now

from config import addresses
from feed.mail import delivery
from feed.mail.models import OutgoingMail
from tests import factories
from tests.smtp import MailServer
from tests.stack import free_port

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def serve(settings, tmp_path, monkeypatch):
    def serve(scheme="smtp"):
        server = servers.enter_context(MailServer(tmp_path, scheme))
        mail = addresses.mail(server.url)
        settings.EMAIL_BACKEND, settings.MAIL_ENABLED = "feed.mail.backend.QueueBackend", True
        settings.EMAIL_HOST, settings.EMAIL_PORT = mail.host, mail.port
        settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = mail.user, mail.password
        settings.EMAIL_USE_TLS, settings.EMAIL_USE_SSL = mail.starttls, mail.tls
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        return server

    with ExitStack() as servers:
        yield serve


def queue(to="ada@example.org"):
    send_mail("Grüße", "Zeile eins\n.\nZeile drei", None, [to])


def retry():
    OutgoingMail.objects.update(next_attempt_at=Now())
    delivery.send_due()


@pytest.mark.parametrize("scheme", ["smtp", "smtp+tls", "smtp+ssl"])
def test_queued_mail_arrives_once_and_whole(serve, scheme):
    server = serve(scheme)
    queue()
    assert server.messages == []
    delivery.send_due()
    retry()
    [message] = server.messages
    assert (message["To"], message["Subject"]) == ("ada@example.org", "Grüße")
    assert message.get_content().splitlines() == ["Zeile eins", ".", "Zeile drei"]
    assert message["Message-ID"].endswith("@localhost>")
    assert delivery.status() == {"state": "ok", "waiting": 0, "error": ""}


def test_mail_of_a_transaction_that_fails_is_never_sent(serve):
    serve()
    with transaction.atomic():
        queue()
        transaction.set_rollback(True)
    assert not OutgoingMail.objects.exists()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"EMAIL_HOST_PASSWORD": "wrong"}, "SMTPAuthenticationError 535"),
        ({"EMAIL_HOST_PASSWORD": ""}, "SMTPRecipientsRefused 530"),
        ({"EMAIL_PORT": free_port()}, "ConnectionRefusedError"),
        ({"EMAIL_HOST": "localhost"}, "SSLCertVerificationError"),
    ],
    ids=["wrong password", "no password", "nobody listens", "another's certificate"],
)
def test_mail_waits_for_a_server_that_fails_and_health_says_so(
    serve, settings, client, fault, cause
):
    server = serve("smtp+tls")
    sound = {name: getattr(settings, name) for name in fault}
    for name, value in fault.items():
        setattr(settings, name, value)
    queue()
    delivery.send_due()
    health = client.get("/healthz").json()
    assert health["mail"] == {"state": "failing", "waiting": 1, "error": cause}
    assert any("TALLYFEED_EMAIL_URL" in problem for problem in health["problems"])

    for name, value in sound.items():
        setattr(settings, name, value)
    delivery.send_due()
    assert server.messages == []
    retry()
    assert len(server.messages) == 1
    assert client.get("/healthz").json()["mail"]["state"] == "ok"


def test_a_server_that_hangs_is_left_and_tried_again(serve, settings):
    server = serve()
    server.hangs, settings.EMAIL_TIMEOUT = True, 0.2
    queue()
    delivery.send_due()
    assert delivery.status()["state"] == "failing"
    server.hangs, settings.EMAIL_TIMEOUT = False, 10
    retry()
    assert len(server.messages) == 1


@pytest.mark.parametrize(("reply", "kept"), [("451 Greylisted", 2), ("550 No such user", 0)])
def test_a_refused_message_holds_up_no_other_and_waits_only_if_asked_to(serve, reply, kept):
    serve().reply = reply
    queue()
    queue()
    delivery.send_due()
    assert list(OutgoingMail.objects.values_list("attempts", flat=True)) == [1] * kept
    assert delivery.status()["state"] == "ok"


def test_the_wait_doubles_up_to_a_limit_and_ends_after_three_days(serve):
    serve().reply = "451 Later"
    queue()
    waits = []
    for _ in range(7):
        retry()
        [wait] = OutgoingMail.objects.values_list(F("next_attempt_at") - Now(), flat=True)
        waits.append(round(wait / delivery.FIRST_WAIT))
    assert waits == [1, 2, 4, 8, 16, 30, 30]
    OutgoingMail.objects.update(created_at=Now() - timedelta(days=3, seconds=1))
    delivery.send_due()
    assert not OutgoingMail.objects.exists()


def test_a_clock_that_was_set_back_delays_no_mail(serve):
    server = serve()
    queue()
    OutgoingMail.objects.update(next_attempt_at=Now() + timedelta(hours=1))
    delivery.send_due()
    assert len(server.messages) == 1


def test_workers_side_by_side_send_each_message_once(serve):
    server = serve()
    addresses = [f"reader{number}@example.org" for number in range(20)]
    for address in addresses:
        queue(address)
    factories.at_once(*[lambda: delivery.send_due(60)] * 3)
    assert sorted(message["To"] for message in server.messages) == sorted(addresses)


def test_a_reset_is_answered_alike_for_any_address_while_the_server_hangs(serve, client):
    serve().hangs = True
    factories.user(email="ada@example.org")
    answers = [client.post("/reset/", {"email": f"{name}@example.org"}) for name in ("ada", "bo")]
    assert [(each.status_code, each["Location"]) for each in answers] == [(302, "/reset/sent/")] * 2
    assert list(OutgoingMail.objects.values_list("recipients", "attempts")) == [
        (["ada@example.org"], 0)
    ]
