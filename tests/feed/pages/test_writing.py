import pytest
from django.test import Client
from django.utils import timezone

from engagement.models import Like
from feed.http import ratelimits
from feed.models import MAX_BODY, Follow, Post
from feed.moderation.models import Report
from tests import factories
from tests.feed.pages.markup import Document, pages

pytestmark = pytest.mark.django_db


def test_a_post_is_written_edited_and_deleted(member):
    path = member.post("/posts/new/", {"title": "Hello", "body": "One\r\nTwo"}).url
    assert Post.objects.get().body == "One\nTwo"
    assert "One\nTwo" in member.get(f"{path}edit/").text
    assert member.post(f"{path}edit/", {"title": "", "body": "Three"}).url == path
    assert "Three" in member.get(path).text
    assert "cannot be undone" in member.get(f"{path}delete/").text
    assert member.get(path).status_code == 200
    assert "is deleted" in member.post(f"{path}delete/", follow=True).text
    assert member.get(path).status_code == 404


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ({"title": " ", "body": ""}, "Write a title or a body"),
        ({"title": "t" * 301, "body": "Keep me"}, "at most 300"),
        ({"body": "Keep me" + "b" * MAX_BODY}, "at most 30,000"),
        ({"title": "\0", "body": "Keep me"}, "Null characters"),
    ],
)
def test_a_refused_post_says_why_and_keeps_its_text(member, data, problem):
    response = member.post("/posts/new/", data)
    assert problem in response.text
    assert data["body"] in response.text
    assert not Post.objects.exists()


def test_a_line_break_is_one_character_of_the_limit(member):
    member.post("/posts/new/", {"body": "a\r\n" * (MAX_BODY // 2 - 1) + "ab"})
    assert len(Post.objects.get().body) == MAX_BODY


@pytest.mark.parametrize("action", ["edit", "delete"])
def test_only_the_author_changes_a_post(member, post, action):
    path = f"/posts/{post.pk}/{action}/"
    assert member.get(path).status_code == 403
    assert member.post(path, {"body": "Mine now"}).status_code == 403
    assert Post.objects.get(visible=True).body == post.body


def test_an_old_edit_form_does_not_bring_back_a_hidden_post(member, user):
    post = factories.post(user)
    Post.objects.update(hidden_at=timezone.now())
    assert member.post(f"/posts/{post.pk}/edit/", {"body": "Back"}).status_code == 404
    assert not Post.objects.get().visible


def test_the_like_form_sets_a_state_and_returns_to_the_card(member, post):
    for liked, count in (("true", 1), ("true", 1), ("false", 0), ("false", 0)):
        response = member.post(f"/posts/{post.pk}/like/", {"liked": liked, "next": "/?cursor=1_2"})
        assert response.url == f"/?cursor=1_2#post-{post.pk}"
        assert Like.objects.count() == count
    assert member.post(f"/posts/{post.pk}/like/").status_code == 400
    assert member.get(f"/posts/{post.pk}/like/").status_code == 405
    assert member.post("/posts/999999999/like/", {"liked": "true"}).status_code == 404


@pytest.mark.parametrize(
    "elsewhere", ["https://example.com/", "//example.com", "/\\example.com", "javascript:x"]
)
def test_a_form_never_leads_off_the_site(member, post, elsewhere):
    response = member.post(f"/posts/{post.pk}/like/", {"liked": "true", "next": elsewhere})
    assert response.url == f"/posts/{post.pk}/#post-{post.pk}"


def test_a_write_needs_the_pages_token(user, post):
    client = Client(enforce_csrf_checks=True)
    client.force_login(user)
    [token] = Document(client.get("/")).find("input", name="csrfmiddlewaretoken")
    refused = client.post(f"/posts/{post.pk}/like/", {"liked": "true"})
    assert (refused.status_code, Like.objects.count()) == (403, 0)
    assert "form has expired" in refused.text
    client.post(f"/posts/{post.pk}/like/", {"liked": "true", token["name"]: token["value"]})
    assert Like.objects.count() == 1


def test_following_fills_the_following_page(member, user, post):
    path = post.author.get_absolute_url()
    assert "Unfollow" in member.post(f"{path}follow/", {"following": "true"}, follow=True).text
    assert Document(member.get("/following/")).post_ids == [post.pk]
    member.post(f"{path}follow/", {"following": "false"})
    assert Document(member.get("/following/")).post_ids == []
    response = member.post(f"/users/{user.username}/follow/", {"following": "true"})
    assert "cannot follow yourself" in response.text


def test_every_followed_account_is_listed_once(member, user):
    Follow.objects.bulk_create(Follow(follower=user, followed=one) for one in factories.users(60))
    shown = [
        button["formaction"]
        for page in pages(member, "/following/people/")
        for button in page.find("button", name="following")
    ]
    assert len(set(shown)) == len(shown) == 60


def test_a_reader_reports_a_post_with_a_reason(member, user, post):
    path = f"/posts/{post.pk}/report/"
    assert path in member.get(post.get_absolute_url()).text
    assert "required" in Document(member.post(path, {"reason": " "})).text
    assert "A moderator will look" in member.post(path, {"reason": "Spam"}, follow=True).text
    assert Report.objects.values_list("reporter", "reason").get() == (user.pk, "Spam")


@pytest.fixture
def one_each(monkeypatch):
    for scope in ratelimits.RULES:
        monkeypatch.setitem(ratelimits.RULES, scope, ratelimits.Rule(1, 1, 60))


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("/posts/new/", {"body": "Hello"}),
        ("/posts/{own}/edit/", {"body": "Hello"}),
        ("/posts/{own}/delete/", {}),
        ("/posts/{other}/like/", {"liked": "true"}),
        ("/posts/{other}/report/", {"reason": "Spam"}),
        ("/users/{author}/follow/", {"following": "true"}),
        ("/settings/", {}),
        ("/settings/email/", {}),
        ("/settings/password/", {}),
        ("/settings/tokens/", {}),
        ("/settings/tokens/1/revoke/", {}),
        ("/settings/delete/", {}),
    ],
)
def test_every_write_is_rate_limited(member, user, post, one_each, path, data):
    path = path.format(own=factories.post(user).pk, other=post.pk, author=post.author.username)
    assert member.post(path, data).status_code < 400
    response = member.post(path, data)
    assert response.status_code == 429
    assert f"Try again in {response['Retry-After']} seconds" in response.text


@pytest.mark.parametrize("path", ["/login/", "/signup/", "/reset/"])
def test_every_way_to_sign_in_is_rate_limited(client, settings, one_each, path):
    settings.MAIL_ENABLED = True
    assert [client.post(path).status_code for _ in range(2)] == [200, 429]
    assert client.get(path).status_code == 200


def test_a_rate_limited_post_keeps_its_text(member, one_each):
    member.post("/posts/new/", {"body": "First"})
    assert "An hour of work" in member.post("/posts/new/", {"body": "An hour of work"}).text
