"""Typed text is neither lost nor saved twice."""

import re
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from feed.http import errors, ratelimits
from feed.models import ApiToken, Post, User
from feed.moderation.models import Report
from feed.posts import posts
from tests import factories
from tests.factories import PASSWORD
from tests.feed.pages.browsing import Form, browser, sign_in

pytestmark = pytest.mark.django_db

TYPED = "An hour of work"
FORMS = {
    "/posts/new/": ({"body": TYPED}, lambda: Post.objects.filter(body=TYPED)),
    "/posts/{}/edit/": ({"body": TYPED}, lambda: Post.objects.filter(body=TYPED)),
    "/posts/{}/reply/": ({"body": TYPED}, lambda: Post.objects.filter(body=TYPED)),
    "/posts/{}/report/": ({"reason": TYPED}, lambda: Report.objects.filter(reason=TYPED)),
    "/settings/": ({"bio": TYPED}, lambda: User.objects.filter(bio=TYPED)),
    "/settings/tokens/": (
        {"name": TYPED, "password": PASSWORD},
        lambda: ApiToken.objects.filter(name=TYPED),
    ),
}


@pytest.fixture
def own(user):
    return factories.post(user, title="Old title", body="Old body")


@pytest.fixture
def tab(user, own):
    """Open a form in another tab of one signed-in browser."""
    client = browser(user)
    return lambda path: Form(client.get(path.format(own.pk)))


@pytest.mark.parametrize("path", FORMS)
@pytest.mark.parametrize("lost", ["session", "cookies", "token"])
def test_typed_text_outlives_the_sign_in_and_the_token(tab, user, path, lost):
    (typed, saved), form = FORMS[path], tab(path)
    if lost == "session":
        Session.objects.update(expire_date=timezone.now() - timedelta(days=1))
    elif lost == "cookies":
        form.client.cookies.clear()
    else:
        form.client.cookies["csrftoken"] = "a" * 32
    page = form.send(**typed)
    assert PASSWORD not in str(form.client.session.load())
    if lost != "token":
        assert TYPED not in page.text
        page = sign_in(page, user)
    assert TYPED in page.text
    assert not saved().exists()
    Form(page).send(**typed)
    assert saved().count() == 1
    assert not form.client.session["drafts"]


def test_two_tabs_each_get_their_own_text_back(tab, user):
    tabs = {text: tab("/posts/new/") for text in ("First text", "Second text")}
    Session.objects.all().delete()
    sign_in_pages = {text: form.send(body=text) for text, form in tabs.items()}
    for text, page in sign_in_pages.items():
        assert text in sign_in(page, user).text


def test_a_draft_comes_back_after_a_password_reset(tab, user, settings, mailoutbox):
    settings.MAIL_ENABLED = True
    User.objects.update(email="ada@example.com")
    form = tab("/posts/new/")
    Session.objects.all().delete()
    form.send(body=TYPED)
    Form(form.client.get("/reset/")).send(email="ada@example.com")
    link = re.search(r"/reset/\S+", mailoutbox[0].body)[0]
    new = dict.fromkeys(["new_password1", "new_password2"], "a new long phrase")
    assert TYPED in Form(form.client.get(link, follow=True)).send(**new).text


def test_another_account_on_the_same_browser_does_not_get_the_draft(tab):
    form = tab("/posts/new/")
    Session.objects.all().delete()
    assert TYPED not in sign_in(form.send(body=TYPED), factories.user()).text


def test_only_a_members_form_from_this_site_leaves_a_draft(tab):
    form = tab("/posts/new/")
    assert form.send({"Origin": "https://example.org"}, body=TYPED).status_code == 403
    Session.objects.all().delete()
    assert form.send({"Origin": "https://example.org"}, body=TYPED).status_code == 403
    assert "Sign in" in form.send(body=TYPED, form_key="made up").text
    assert not Session.objects.exists()
    assert not Post.objects.filter(body=TYPED).exists()


@pytest.mark.parametrize(
    ("path", "first", "second"),
    [
        ("/posts/{}/edit/", {"title": "Old title", "body": TYPED}, {"title": "New name"}),
        ("/settings/", {"bio": TYPED}, {"display_name": "New name"}),
    ],
)
def test_an_edit_of_an_older_version_shows_both_texts(tab, path, first, second):
    one, other, saved = tab(path), tab(path), FORMS[path][1]
    assert [one.send(**first).status_code for _ in range(2)] == [200, 200]
    conflict = other.send(**second)
    assert conflict.status_code == 409
    assert all(words in conflict.text for words in ("changed elsewhere", TYPED, "New name"))
    assert saved().exists()
    assert "New name" in Form(conflict).send(**second).text
    assert not saved().exists()


def test_a_restored_edit_still_notices_a_conflict(tab, user, own):
    form = tab("/posts/{}/edit/")
    Session.objects.all().delete()
    posts.rewrite(post_id=own.pk, body="Changed meanwhile")
    assert Form(sign_in(form.send(body=TYPED), user)).send(body=TYPED).status_code == 409


@pytest.mark.parametrize("path", ["/posts/{}/edit/", "/posts/{}/report/"])
@pytest.mark.parametrize("column", ["hidden_at", "deleted_at"])
def test_text_for_a_post_that_has_gone_is_given_back(tab, path, column):
    form = tab(path)
    Post.objects.update(**{column: timezone.now()})
    page = form.send(**FORMS[path][0])
    assert page.status_code == 404
    assert TYPED in page.text


@pytest.mark.parametrize("path", FORMS)
def test_a_rate_limit_gives_the_text_back(tab, path, monkeypatch):
    for scope in ("write", "sign_in"):
        monkeypatch.setitem(ratelimits.RULES, scope, ratelimits.Rule(0, 0, 60))
    page = tab(path).send(**FORMS[path][0])
    assert page.status_code == 429
    assert TYPED in page.text
    assert PASSWORD not in page.text


@pytest.mark.parametrize("path", FORMS)
def test_a_busy_site_gives_the_text_back(rf, path):
    page = errors.busy(rf.post(path.format(1), FORMS[path][0]))
    assert (page.status_code, page["Retry-After"]) == (503, "1")
    assert TYPED in page.text
    assert PASSWORD not in page.text
    elsewhere = rf.post(path.format(1), FORMS[path][0], headers={"Origin": "https://example.org"})
    assert TYPED not in errors.busy(elsewhere).text


@pytest.mark.parametrize("path", FORMS)
def test_a_form_that_is_sent_again_is_saved_once(tab, path):
    (typed, saved), form = FORMS[path], tab(path)
    for again in (form, form, tab(path)):
        assert again.send(**typed).status_code == 200
        assert saved().count() == 1


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("path", ["/posts/new/", "/posts/{}/reply/", "/settings/tokens/"])
def test_a_form_that_is_sent_twice_at_once_is_saved_once(tab, user, path):
    (typed, saved), first, second = FORMS[path], tab(path), tab(path)
    second.client = browser(user)
    second.client.cookies["csrftoken"] = first.client.cookies["csrftoken"].value
    second.hidden["form_key"] = first.hidden["form_key"]
    factories.at_once(lambda: first.send(**typed), lambda: second.send(**typed))
    assert saved().count() == 1


@pytest.mark.parametrize(
    ("path", "field"), [("/posts/new/", "body"), ("/settings/tokens/", "name")]
)
def test_another_text_in_the_same_form_is_saved_too(tab, path, field):
    (typed, saved), form = FORMS[path], tab(path)
    form.send(**typed | {field: "Something else"})
    form.send(**typed)
    assert saved().count() == 1
    assert saved().model.objects.filter(**{field: "Something else"}).count() == 1


def test_the_same_text_can_be_posted_again_on_purpose(tab):
    tab("/posts/new/").send(body=TYPED)
    question = tab("/posts/new/").send(body=TYPED)
    assert "already posted" in question.text
    for _ in range(2):
        Form(question).send(body=TYPED, again="true")
    assert Post.objects.filter(body=TYPED).count() == 2


def test_sending_a_deleted_posts_form_again_asks_before_it_posts(tab):
    form = tab("/posts/new/")
    form.send(body=TYPED)
    Post.objects.update(deleted_at=timezone.now())
    question = form.send(body=TYPED)
    assert "has been removed" in question.text
    assert not Post.objects.filter(visible=True).exists()
    Form(question).send(body=TYPED)
    assert Post.objects.get(visible=True).body == TYPED
