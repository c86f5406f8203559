"""Admin forms that are posted after the sign-in ended, or twice."""

from functools import partial

import pytest
from django.contrib.auth.models import Group
from django.contrib.sessions.models import Session
from django.test import Client
from django_celery_beat.models import IntervalSchedule

from feed.models import Post
from feed.moderation import unsent
from feed.moderation.models import Decision
from tests import factories
from tests.feed.moderation import staff
from tests.feed.moderation.staff import Form, confirmation, decide


def post_signed_out(client, url, typed, *, then):
    """Post a form after the session has expired, and sign in where that leads."""
    form = Form(client.get(url)).values | typed
    Session.objects.all().delete()
    sign_in, _ = client.post(url, form, follow=True).redirect_chain[-1]
    credentials = {"username": then.username, "password": factories.PASSWORD}
    return client.post(sign_in, credentials, follow=True)


@pytest.mark.parametrize(
    ("path", "typed", "saved"),
    [
        (
            "feed/post/{}/change/",
            {"body": "<b>New</b>\r\ntext", "reason": "Why"},
            Post.objects.filter(body="<b>New</b>\ntext"),
        ),
        ("decide/hide/?ids={}", {"reason": "Why"}, Decision.objects.filter(reason="Why")),
        ("auth/group/add/", {"name": "Editors"}, Group.objects.filter(name="Editors")),
    ],
)
def test_a_form_waits_for_its_moderator_to_sign_in(top_desk, superuser, post, path, typed, saved):
    url = f"/admin/{path.format(post.pk)}"
    page = post_signed_out(top_desk, url, typed, then=superuser)
    assert f'action="{url}"' in page.text
    assert "<b>" not in page.text
    assert not saved.all()

    top_desk.post(url, Form(page).values)
    assert saved.count() == 1
    assert not top_desk.session[unsent.SESSION_KEY]


def test_a_lists_ticked_rows_wait_too(desk, moderator, post):
    ticked = {"action": "hide", "_selected_action": post.pk}
    page = post_signed_out(desk, "/admin/feed/post/", ticked, then=moderator)

    assert "Hide 1 post?" in desk.post("/admin/feed/post/", Form(page).values).text


def test_a_kept_form_is_shown_to_no_other_account(desk, post):
    url = f"/admin/decide/hide/?ids={post.pk}"
    page = post_signed_out(desk, url, {"reason": "Private"}, then=staff.moderator())

    assert page.status_code == 404


def test_a_password_is_not_kept(top_desk, superuser):
    typed = {"username": "ada", "password1": "a new secret", "password2": "a new secret"}
    post_signed_out(top_desk, "/admin/feed/user/add/", typed, then=superuser)

    kept = str(top_desk.session[unsent.SESSION_KEY])
    assert "'ada'" in kept
    assert "secret" not in kept


@pytest.mark.parametrize("key", ["", "made:up:key"])
def test_a_form_that_the_admin_did_not_make_is_not_kept(client, db, key):
    answer = client.post("/admin/decide/hide/", {"reason": "x", "form_key": key})

    assert answer.url.startswith("/admin/login/")
    assert not Session.objects.exists()


def test_a_form_outlives_a_sign_in_in_another_tab(moderator, post, settings):
    desk, url = Client(enforce_csrf_checks=True), f"/admin/decide/hide/?ids={post.pk}"
    desk.force_login(moderator)
    form = Form(desk.get(url)).values | {"reason": "Spam"}
    desk.cookies[settings.CSRF_COOKIE_NAME] = "x" * 32

    assert desk.post(url, form | {"form_key": ""}).status_code == 403
    page = desk.post(url, form, follow=True)
    assert Post.objects.get().visible
    desk.post(url, Form(page).values)
    assert not Post.objects.get().visible


@pytest.mark.parametrize("kind", ["reconcile", "hide"])
def test_a_confirmation_decides_once_however_often_it_is_sent(desk, top_desk, post, kind):
    submit = confirmation(desk, kind, post)
    submit()
    decide(top_desk, "restore", post)

    assert "done already" in submit().text
    assert Decision.objects.filter(kind=kind).count() == 1
    assert Post.objects.get().visible


@pytest.mark.django_db(transaction=True)
def test_a_double_click_adds_one_account(superuser):
    form = {"username": "ada", **dict.fromkeys(["password1", "password2"], factories.PASSWORD)}
    clicks = [partial(staff.signed_in(superuser).post, "/admin/feed/user/add/", form) for _ in "12"]

    assert sorted(answer.status_code for answer in factories.at_once(*clicks)) == [200, 302]
    assert Decision.objects.count() == 1


def test_another_apps_add_form_adds_once_after_it_is_corrected(top_desk):
    url = "/admin/django_celery_beat/intervalschedule/add/"
    form = Form(top_desk.get(url)).values | {"period": "seconds"}
    answers = [top_desk.post(url, form | {"every": every}) for every in ("x", 77, 77)]

    assert [answer.status_code for answer in answers] == [200, 302, 302]
    assert IntervalSchedule.objects.filter(every=77).count() == 1
