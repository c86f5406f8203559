from functools import partial

import pytest
from django.test import Client
from django.utils import timezone

from engagement.storage import sql
from feed.joining import invitations
from feed.joining.models import Invitation
from feed.models import User
from feed.site import current
from tests import factories
from tests.feed.joining.steps import link_in, sign_up, who
from tests.feed.moderation.staff import Form, moderator, signed_in

LIST = "/admin/joining/invitation/"


@pytest.fixture
def link(owner):
    current.change(joining="invitation", contact="Write to <b>Sam</b>")
    return link_in(owner.post(f"{LIST}add/", {"name": "Choir", "max_uses": 2, "days": 7}).text)


def test_without_a_link_a_visitor_is_told_whom_to_ask(link):
    for path, heading in (("/signup/", "by invitation"), (f"{link[:-2]}/", "not known")):
        page = sign_up("ada", path)
        assert (page.status_code, heading in page.text) == (403, True)
        assert "Write to &lt;b&gt;Sam" in page.text
    assert User.objects.count() == 1


def test_a_link_admits_as_many_as_it_has_uses_and_a_refusal_spends_none(link, owner):
    Client().get(link)
    assert "is taken" in sign_up("ada", link).text + sign_up("ada", link).text
    assert who(sign_up("bob", link)) == "bob"
    assert "is used up" in sign_up("eve", link).text
    assert "2 of 2" in owner.get(LIST).text


@pytest.mark.django_db(transaction=True)
def test_sign_ups_at_once_keep_to_the_limit(link):
    pages = factories.at_once(*(partial(sign_up, f"guest{n}", link) for n in range(6)))
    assert sorted(page.status_code for page in pages) == [200, 200, 403, 403, 403, 403]
    assert User.objects.filter(signed_up=True).count() == Invitation.objects.get().uses == 2


def test_a_dead_link_says_why(link, owner):
    current.change(joining="closed")
    assert "Sign-up is closed" in sign_up("ada", link).text
    current.change(joining="invitation")
    Invitation.objects.update(expires_at=timezone.now())
    assert "is expired" in sign_up("ada", link).text
    owner.post(f"{LIST}{Invitation.objects.get().pk}/end/")
    assert "is revoked" in sign_up("ada", link).text
    assert User.objects.count() == 1
    current.change(joining="open")
    assert who(sign_up("ada", link)) == "ada"


def test_a_visitor_can_look_around_before_joining(link, client):
    client.get(link)
    client.get("/")
    client.post("/signup/", {"username": "ada", "password": factories.PASSWORD})
    assert Invitation.objects.get().uses == 1
    assert not client.cookies["invitation"].value


def test_a_link_may_have_no_limits(link, user):
    endless = invitations.make(maker=user, name="Anyone", max_uses=None, days=None)
    assert [who(sign_up(name, endless)) for name in ("a", "b", "c")] == ["a", "b", "c"]


def test_a_link_is_shown_once_and_stored_nowhere(owner):
    form = Form(owner.get(f"{LIST}add/")).values | {"name": "Choir"}
    page = owner.post(f"{LIST}add/", form)
    code = link_in(page.text).split("/")[2]
    assert "no-store" in page["Cache-Control"]
    assert "done already" in owner.post(f"{LIST}add/", form).text
    [(row,)] = sql.rows("SELECT stored::text FROM joining_invitation stored")
    assert code not in row + owner.get(LIST).text


def test_only_superusers_reach_these_pages(link):
    client, pk = signed_in(moderator()), Invitation.objects.get().pk
    mailings = "/admin/joining/mailing/"
    paths = [LIST, f"{LIST}add/", f"{LIST}{pk}/end/", f"{LIST}password/", mailings]
    for path in [*paths, f"{mailings}add/", f"{mailings}1/end/"]:
        assert (client.get(path).status_code, client.post(path).status_code) == (403, 403)
