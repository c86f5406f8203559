import pytest
from django.test import Client
from django.utils import timezone

from engagement.models import Like, View
from feed.models import ApiToken, User
from tests import factories
from tests.feed.api.client import Api, error

CSRF = "a" * 32


@pytest.fixture
def browser(user):
    client = Client(enforce_csrf_checks=True, headers={"User-Agent": factories.BROWSER})
    client.force_login(user)
    client.cookies["csrftoken"] = CSRF
    return client


def test_a_session_writes_with_its_csrf_token(browser, post):
    headers = {"X-CSRFToken": CSRF}
    like = browser.generic("POST", f"/api/v1/posts/{post.pk}/like/", headers=headers)
    view = browser.post("/api/v1/views/", {"posts": [post.pk]}, "application/json", headers=headers)
    assert (like.json()["changed"], view.json()["recorded"]) == (True, 1)
    assert View.objects.get().signed_in
    assert browser.get(f"/api/v1/posts/{post.pk}/").json()["liked"]


@pytest.mark.parametrize(
    "headers", [{}, {"X-CSRFToken": "b" * 32}, {"X-CSRFToken": CSRF, "Origin": "http://other.test"}]
)
def test_a_session_cannot_write_without_it(browser, post, headers):
    response = browser.generic("POST", f"/api/v1/posts/{post.pk}/like/", headers=headers)
    assert "CSRF" in error(response, 403)["message"]
    assert not Like.objects.exists()


@pytest.mark.parametrize("header", ["Bearer tf_wrong", "Bearer", "Bearer é b", "Token x", "tf_x"])
def test_bad_credentials_are_never_taken_for_a_guest_or_the_session(browser, guest, post, header):
    headers = {"Authorization": header}
    for response in (
        guest.get("posts/", headers=headers),
        guest.post("views/", {"posts": [post.pk]}, headers=headers),
        browser.get("/api/v1/posts/", headers=headers),
    ):
        assert error(response, 401)["code"] == "unauthenticated"
        assert response["WWW-Authenticate"] == "Bearer"
    assert not View.objects.exists()


def test_a_password_at_the_proxy_does_not_end_the_session(browser):
    response = browser.get("/api/v1/following/", headers={"Authorization": "Basic YTpi"})
    assert response.status_code == 200


@pytest.mark.parametrize(
    "end",
    [
        lambda: ApiToken.objects.all().delete(),
        lambda: User.objects.update(suspended_at=timezone.now()),
        lambda: User.objects.update(deleted_at=timezone.now()),
    ],
    ids=["revoked", "suspended", "deleted"],
)
def test_a_token_stops_with_the_next_request(member, end):
    assert member.get("posts/").status_code == 200
    end()
    error(member.get("posts/"), 401)


@pytest.mark.parametrize(
    "request_line",
    [
        "post posts/",
        "patch posts/1/",
        "delete posts/1/",
        "post posts/1/like/",
        "delete posts/1/like/",
        "post posts/1/report/",
        "get posts/1/likes/",
        "get posts/1/stats/",
        "get following/",
        "get liked/",
        "post users/ada/follow/",
        "delete users/ada/follow/",
        "post events/",
    ],
)
def test_guests_are_asked_to_sign_in(guest, request_line):
    error(guest.request(*request_line.split()), 401)


def test_only_a_service_token_relays_events(member, browser):
    assert "service token" in error(member.post("events/", {"events": []}), 403)["message"]
    session = browser.post(
        "/api/v1/events/", {"events": []}, "application/json", headers={"X-CSRFToken": CSRF}
    )
    error(session, 401)
    assert Api(member.user, service=True).post("events/", {"events": []}).status_code == 200
