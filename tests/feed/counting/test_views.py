import pytest
from django.contrib import auth
from django.test import Client, RequestFactory

from engagement import counts
from engagement.models import View
from feed.counting import views
from feed.http import ratelimits
from tests import factories
from tests.feed.api.client import Api, error


@pytest.fixture
def device(db):
    return Client(headers={"User-Agent": factories.BROWSER})


def see(device, *posts):
    body = {"posts": [post.pk for post in posts]}
    return device.post("/api/v1/views/", body, "application/json").json()["recorded"]


def sign_in(device, user):
    form = {"username": user.username, "password": factories.PASSWORD}
    assert device.post("/login/", form).status_code == 302


def test_a_guest_who_signs_in_is_one_reader_that_day(device, user, post):
    assert see(device, post) == 1
    sign_in(device, user)
    assert see(device, post, factories.post()) == 1
    assert counts.for_post(post.pk).views == 1


def test_a_member_who_signs_out_is_one_reader_that_day(device, user, post):
    sign_in(device, user)
    assert see(device, post) == 1
    request = RequestFactory().post("/")
    request.session = device.session
    auth.logout(request)
    views.carry_over_sign_out(request, user)
    request.session.save()
    device.cookies["sessionid"] = request.session.session_key
    assert see(device, post, factories.post()) == 1
    assert counts.for_post(post.pk).views == 1


def test_a_guest_who_comes_later_to_the_same_address_takes_no_members_view(device, user, post):
    sign_in(device, user)
    assert Api().view(post) == 1
    assert see(device, post) == 1


def test_an_address_that_varies_its_agent_runs_into_its_daily_budget(db, user, monkeypatch):
    monkeypatch.setitem(ratelimits.RULES, "guest_views", ratelimits.Rule(0, 250, 86_400))
    posts = factories.posts(60)
    body = {"posts": [post.pk for post in posts]}
    answers = [
        Api(headers={"User-Agent": f"{factories.BROWSER}.{n}"}).post("views/", body)
        for n in range(30)
    ]
    assert 250 <= View.objects.count() <= 250 + 120
    assert error(answers[-1], 429)["code"] == "rate_limited"
    assert 86_000 < int(answers[-1]["Retry-After"]) <= 86_400
    assert Api(user).view(*posts) == 60
    assert Api().view(*posts, REMOTE_ADDR="203.0.113.9") == 60


def test_reloads_spend_none_of_the_budget(db, monkeypatch):
    monkeypatch.setitem(ratelimits.RULES, "guest_views", ratelimits.Rule(0, 250, 86_400))
    posts = factories.posts(100)
    assert [Api().view(*posts) for _ in range(5)] == [100, 0, 0, 0, 0]


def test_many_accounts_at_one_address_share_a_budget_too(db, monkeypatch):
    monkeypatch.setitem(ratelimits.RULES, "member_views", ratelimits.Rule(1000, 150, 86_400))
    member, other = (Api(user) for user in factories.users(2))
    posts = factories.posts(100)
    assert (member.view(*posts), other.view(*posts)) == (100, 100)
    error(other.post("views/", {"posts": [factories.post().pk]}), 429)
