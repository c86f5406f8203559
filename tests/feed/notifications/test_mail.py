import re

import pytest
from django.db.models import F
from django.test import Client

from config import addresses
from feed.accounts import accounts
from feed.mail import delivery
from feed.mail.models import OutgoingMail
from feed.models import Mute
from feed.notifications import digests
from feed.notifications.models import Subscription
from feed.posts import posts
from tests import factories
from tests.feed.notifications.steps import read, run_jobs, write
from tests.smtp import MailServer

SITE = "https://a-community-with-quite-a-long-name.example.org"
SETTINGS = "/settings/notifications/"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with MailServer(tmp_path_factory.mktemp("mail"), "smtp") as server:
        yield server


@pytest.fixture
def arrived(server, settings, db):
    """Runs the jobs, and returns the mail that has come since it was last called."""
    mail = addresses.mail(server.url)
    settings.EMAIL_BACKEND, settings.MAIL_ENABLED = "feed.mail.backend.QueueBackend", True
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.SITE_URL = mail.host, mail.port, SITE

    def arrived():
        server.messages.clear()
        run_jobs()
        digests.send_due()
        delivery.send_due(seconds=60)
        return list(server.messages)

    return arrived


@pytest.fixture
def ada(db):
    return factories.user("ada", email="ada@example.org", email_verified=True)


@pytest.fixture
def own(ada, arrived):
    """A post by a member who has opted in."""
    choose(ada, "true")
    return factories.post(ada)


def choose(user, mail):
    client = Client()
    client.force_login(user)
    return client.post(f"{SETTINGS}mail/", {"mail": mail}, follow=True)


def an_hour_passes():
    Subscription.objects.update(mailed_at=F("mailed_at") - digests.PAUSE)


def test_nothing_is_mailed_until_it_is_turned_on(ada, arrived):
    write("@ada")
    assert arrived() == []
    assert "Email is on" in choose(ada, "true").text
    assert arrived() == []
    mention = write("@ada, look", by=factories.user("bob"))
    [message] = arrived()
    assert (message["To"], message["Subject"]) == (ada.email, "@bob mentioned you on Tallyfeed")
    assert f"{SITE}/posts/{mention.pk}/" in message.get_content()


def test_only_a_verified_address_is_mailed(own, ada, arrived):
    accounts.set_email(user_id=ada.pk, email="eve@example.org")
    write("@ada")
    assert [message["To"] for message in arrived()] == [ada.email]  # That it has changed.
    assert choose(ada, "true").status_code == 400
    accounts.set_email(user_id=ada.pk, email="eve@example.org", verified=True)
    assert [message["To"] for message in arrived()] == ["eve@example.org"]


def test_a_busy_thread_is_one_message_an_hour(own, arrived, user):
    write(to=own)
    assert len(arrived()) == 1
    for _ in range(digests.MAX_LINES + 2):
        write("@ada", by=user)
        write(by=user, to=own)
    assert arrived() == []
    an_hour_passes()
    [digest] = arrived()
    assert "13 replies to your post" in digest.get_content()
    assert digest.get_content().count(f"{SITE}/posts/") == digests.MAX_LINES
    assert "There is more" in digest.get_content()
    an_hour_passes()
    assert arrived() == []


def test_what_was_read_muted_or_removed_meanwhile_is_not_mailed(own, ada, arrived):
    write("Mailed", to=own)
    assert len(arrived()) == 1
    an_hour_passes()
    muted, removed = write("@ada"), write(to=own)
    factories.likes(own, 1)
    run_jobs()
    Mute.objects.create(user=ada, target=muted.author, kind="mute")
    posts.delete_many([removed.pk])
    assert arrived() == []
    write(to=own)
    read(ada)
    assert arrived() == []


def test_text_stays_text(own, arrived):
    typed = "<b>Tom</b> & Jerry\nBcc: eve@example.org"
    write(typed, by=factories.user("bob", display_name=typed), to=own)
    [message] = arrived()
    assert message["Subject"] == "@bob replied to your post on Tallyfeed"
    assert message.get_content_type() == "text/plain"
    assert "> <b>Tom</b> & Jerry Bcc: eve@example.org" in message.get_content().splitlines()


def test_one_click_unsubscribes_and_a_scanners_get_does_not(own, arrived):
    write(to=own)
    run_jobs()
    digests.send_due()
    raw = bytes(OutgoingMail.objects.get().content).decode()
    path = re.search(rf"List-Unsubscribe:\s+<{SITE}(\S+)>", raw)[1]
    [message] = arrived()
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert SITE + path in message.get_content()

    stranger = Client(enforce_csrf_checks=True)
    assert stranger.get(path).status_code == 200
    assert stranger.post(path.replace(":", "0:")).status_code == 404
    assert Subscription.objects.exists()
    for _ in range(2):
        assert stranger.post(path, {"List-Unsubscribe": "One-Click"}).status_code == 200
    write(to=own)
    an_hour_passes()
    assert arrived() == []


def test_mail_can_be_turned_off_in_settings(own, ada, arrived):
    assert "Email is off" in choose(ada, "false").text
    write(to=own)
    assert arrived() == []


def test_a_site_without_mail_queues_none(own, ada, arrived, settings):
    settings.MAIL_ENABLED = False
    write(to=own)
    assert arrived() == []
    assert choose(ada, "true").status_code == 400
    assert not OutgoingMail.objects.exists()
