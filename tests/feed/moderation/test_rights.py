import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, Permission
from django.urls import reverse

from feed.models import Post, User
from feed.moderation import access, reports
from feed.moderation.actions import ACTIONS
from feed.moderation.models import Decision
from tests import factories
from tests.feed.moderation import staff
from tests.feed.moderation.staff import Form, decide, signed_in

SITE_SETTINGS = "/admin/site/site/"


def lists(kind):
    return [
        reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        for model, model_admin in admin.site._registry.items()
        if isinstance(model_admin, kind)
    ]


def test_the_ready_group_holds_one_permission(db):
    permissions = Group.objects.get(name="Moderators").permissions.all()

    assert [permission.codename for permission in permissions] == ["moderate_post"]


def test_the_admin_signs_in_through_the_sites_own_form(client, moderator):
    credentials = {"username": moderator.username, "password": factories.PASSWORD}
    client.post("/admin/login/", credentials)

    landing = client.get("/admin/health/", follow=True)
    assert landing.redirect_chain[-1][0] == "/login/?next=/admin/health/"
    assert client.post("/login/?next=/admin/health/", credentials).url == "/admin/health/"
    assert client.get("/admin/password_change/").url == reverse("password_change")


@pytest.mark.parametrize("is_staff", [False, True])
def test_nobody_outside_the_group_gets_any_page(post, is_staff):
    outsider = signed_in(factories.user(is_staff=is_staff))
    pages = [f"/admin/feed/post/{post.pk}/{page}/" for page in ("change", "delete", "history")]

    for url in ["/admin/", "/admin/health/", *pages, *lists(object)]:
        assert outsider.get(url, follow=True).status_code == 403, url
    for kind in ACTIONS:
        outsider.post(f"/admin/decide/{kind}/", {"ids": post.pk, "reason": "Mine"})
    assert not Decision.objects.exists()


def test_groups_and_schedules_are_for_superusers_whatever_others_were_granted(
    moderator, desk, top_desk
):
    moderator.user_permissions.set(Permission.objects.all())

    assert {"/admin/auth/group/", "/admin/django_celery_beat/periodictask/"} <= set(
        lists(access.ForSuperusers)
    )
    for url in lists(access.ForSuperusers):
        form = url if url == SITE_SETTINGS else f"{url}add/"
        assert [desk.get(url).status_code, desk.post(form).status_code] == [403, 403]
        assert [top_desk.get(url).status_code, top_desk.get(form).status_code] == [200, 200]


def test_a_moderator_cannot_raise_anyones_rights(desk, moderator, user):
    rights = {"is_staff": "on", "is_superuser": "on", "email": "mine@example.com"}
    rights |= {"groups": Group.objects.get().pk, "reason": "Trust me"}

    for account in (moderator, user):
        desk.post(f"/admin/feed/user/{account.pk}/change/", rights)

    assert desk.post("/admin/decide/appoint/", {"ids": user.pk, "reason": "x"}).status_code == 403
    assert desk.get("/admin/feed/user/add/").status_code == 403
    assert list(User.objects.filter(is_staff=True)) == [moderator]
    assert not User.objects.filter(is_superuser=True).exists()
    assert not User.objects.exclude(email="").exists()
    assert not user.groups.exists()


def test_a_moderator_cannot_act_on_staff_or_on_a_superusers_post(desk, moderator, superuser):
    post = factories.post(superuser)
    protected = [superuser, moderator, staff.moderator()]

    for kind in ("suspend", "delete-account"):
        decide(desk, kind, *protected)
    for kind in ("hide", "bar", "delete-post"):
        decide(desk, kind, post)
    for url in (f"/admin/feed/post/{post.pk}/", f"/admin/feed/user/{superuser.pk}/"):
        assert "Only a superuser" in desk.get(f"{url}change/").text
        assert desk.post(f"{url}change/", {"body": "x", "reason": "x"}).status_code == 403
        desk.post(f"{url}delete/", {"reason": "x"})

    assert not Decision.objects.exists()
    assert not User.objects.filter(is_active=False).exists()
    assert Post.objects.get().visible


def test_a_bulk_suspension_leaves_a_superuser_out_and_says_so(desk, superuser, user):
    chosen = {"action": "suspend", "_selected_action": [superuser.pk, user.pk]}
    page = desk.post("/admin/feed/user/", chosen)

    assert Form(page).values["ids"] == [str(user.pk)]
    assert "1 of those chosen is left out" in page.text


def test_a_superuser_appoints_and_removes_moderators_but_cannot_suspend_itself(
    top_desk, superuser, user
):
    decide(top_desk, "appoint", user)
    assert signed_in(user).get("/admin/").status_code == 200
    decide(top_desk, "demote", user)
    assert not User.objects.get(pk=user.pk).is_moderator
    decide(top_desk, "suspend", superuser)
    assert list(Decision.objects.order_by("pk").values_list("kind", flat=True)) == [
        "appoint",
        "demote",
    ]


def test_a_superuser_makes_an_account_and_changes_its_rights(top_desk):
    passwords = dict.fromkeys(["password1", "password2"], factories.PASSWORD)
    top_desk.post("/admin/feed/user/add/", {"username": "ada", **passwords})
    taken = top_desk.post("/admin/feed/user/add/", {"username": "ADA", **passwords})
    url = f"/admin/feed/user/{User.objects.get(username='ada').pk}/change/"
    rights = {"is_staff": "on", "groups": Group.objects.get().pk, "reason": "New here"}
    top_desk.post(url, Form(top_desk.get(url)).values | rights)

    ada = User.objects.get(username__iexact="ada")
    assert ada.check_password(factories.PASSWORD)
    assert ada.is_moderator
    assert "username" in taken.context["adminform"].form.errors


def test_a_moderator_neither_sees_nor_searches_email_addresses_or_passwords(desk, top_desk):
    account = factories.user(email="ada@example.com")
    page = desk.get(f"/admin/feed/user/{account.pk}/change/").text

    assert account.email not in page
    assert account.password not in page
    assert not staff.listed(desk.get("/admin/feed/user/", {"q": account.email}))
    assert staff.listed(top_desk.get("/admin/feed/user/", {"q": "ADA@example.com"})) == [account]
    for lookup in ("password__startswith", "email", "viewer_key"):
        assert desk.get("/admin/feed/user/", {lookup: "a"}).status_code == 400


def test_likes_counts_and_the_log_have_no_form(top_desk, post):
    factories.likes(post, 1)
    decide(top_desk, "hide", post)

    with_forms = ["feed/post", "feed/user", "joining/invitation", "joining/mailing"]
    for url in set(lists(access.ForModerators)) - {f"/admin/{path}/" for path in with_forms}:
        for page in ("add/", "1/change/", "1/delete/"):
            assert top_desk.post(url + page).status_code == 404
    assert {model.__name__ for model in admin.site._registry}.isdisjoint({"View", "Total"})


def test_a_moderators_own_posts_are_for_others_to_judge(desk, top_desk, moderator, user):
    hidden, reported = factories.posts(2, moderator)
    decide(top_desk, "hide", hidden)
    reports.file(reporter_id=user.pk, post_id=reported.pk, reason="Abuse")

    for kind in ("restore", "dismiss", "hide", "delete-post"):
        decide(desk, kind, hidden, reported)
    edit = {"body": "x", "reason": "x"}
    assert desk.post(f"/admin/feed/post/{hidden.pk}/change/", edit).status_code == 403
    assert Decision.objects.count() == 1

    decide(staff.signed_in(staff.moderator()), "dismiss", reported)
    assert not reports.queue().exists()


def test_a_moderator_cannot_see_who_reported_their_post(desk, top_desk, moderator):
    post, colleague = factories.post(moderator), signed_in(staff.moderator())
    reporter = factories.user("whistleblower")
    reports.file(reporter_id=reporter.pk, post_id=post.pk, reason="A telling reason")

    for url in (
        "/admin/moderation/case/",
        "/admin/moderation/report/",
        f"/admin/moderation/report/?case={reports.queue().get().pk}",
        f"/admin/moderation/report/?account={reporter.pk}",
        f"/admin/feed/post/{post.pk}/change/",
    ):
        seen = [
            "A telling reason" in client.get(url).text for client in (desk, colleague, top_desk)
        ]
        assert seen == [False, True, True], url
