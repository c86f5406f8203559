"""A site that has a superuser keeps one."""

import itertools
from functools import partial

import pytest
from django.urls import reverse
from django.utils import timezone

from feed.models import User
from tests import factories
from tests.feed.moderation.staff import Form, decide, page_of, signed_in


def superusers():
    return User.objects.filter(is_superuser=True, is_staff=True, is_active=True)


def untick(box, client, account):
    page = page_of(client, account)
    form = Form(page).values | {"reason": "Stepping down"}
    del form[box]
    return partial(client.post, page.wsgi_request.path, form)


def take(kind, client, account):
    return partial(client.post, f"/admin/decide/{kind}/", {"ids": account.pk, "reason": "A feud"})


@pytest.mark.parametrize("box", ["is_superuser", "is_staff"])
def test_the_only_superuser_keeps_its_rights_until_there_is_another(top_desk, superuser, box):
    factories.user(is_superuser=True, is_staff=True, suspended_at=timezone.now())
    factories.user(is_superuser=True)
    submit = untick(box, top_desk, superuser)
    assert "only superuser" in submit().text
    assert superusers().get() == superuser

    heir = factories.user(is_superuser=True, is_staff=True)
    assert submit().status_code == 302
    assert superusers().get() == heir


def test_the_only_superuser_cannot_be_suspended_deleted_or_demoted(top_desk, superuser):
    for kind in ("suspend", "delete-account", "demote"):
        decide(top_desk, kind, superuser)

    assert superusers().get() == superuser


def test_the_only_superuser_cannot_delete_itself_in_the_settings(top_desk, superuser):
    page = top_desk.post(reverse("delete_account"), {"password": factories.PASSWORD})

    assert "only superuser" in page.text
    assert superusers().get() == superuser


@pytest.mark.django_db(transaction=True)
def test_two_superusers_cannot_remove_each_other_at_once():
    ways = [
        partial(untick, "is_superuser"),
        partial(take, "suspend"),
        partial(take, "delete-account"),
    ]
    for first, second in itertools.combinations_with_replacement(ways, 2):
        User.objects.update(is_superuser=False)
        ada, bob = factories.users(2, is_superuser=True, is_staff=True)
        factories.at_once(first(signed_in(ada), bob), second(signed_in(bob), ada))

        assert superusers().count() == 1
