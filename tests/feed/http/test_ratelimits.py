import contextlib
import time

import pytest
from django.test import RequestFactory

from feed.http import ratelimits
from feed.http.ratelimits import RateLimited, Rule
from tests import factories
from tests.feed.api.client import Api, error


@pytest.fixture(params=["redis up", "redis down"])
def either_way(request):
    if request.param == "redis down":
        request.getfixturevalue("redis_down")


@pytest.fixture
def rule(monkeypatch):
    return lambda scope, *numbers: monkeypatch.setitem(ratelimits.RULES, scope, Rule(*numbers))


def allowed(tries, *, scope="write", address="203.0.113.1", account=None, **headers):
    passed = 0
    for _ in range(tries):
        with contextlib.suppress(RateLimited):
            request = RequestFactory().post("/", REMOTE_ADDR=address, **headers)
            ratelimits.spend(request, scope, account=account)
            passed += 1
    return passed


def test_an_account_is_limited_from_any_address(either_way, rule):
    rule("write", 3, 100, 60)
    assert sum(allowed(2, account=1, address=f"203.0.113.{n}") for n in range(5)) == 3
    assert allowed(5, account=2) == 3
    assert allowed(5, account=1, scope="like") == 5


def test_an_address_is_limited_across_accounts_and_guests(either_way, rule):
    rule("write", 3, 10, 60)
    assert sum(allowed(2, account=n) for n in range(4)) + allowed(5) == 10
    assert allowed(1, address="203.0.113.2") == 1


def test_one_account_cannot_spend_its_neighbours_share(either_way, rule):
    rule("write", 3, 10, 60)
    assert [allowed(50, account=1), allowed(50, account=2)] == [3, 3]


def test_exactly_the_limit_passes_from_many_threads(either_way, rule):
    rule("write", 100, 10_000, 60)
    assert sum(factories.at_once(*[lambda: allowed(60, account=1)] * 8)) == 100


def test_a_new_window_starts_afresh(either_way, rule):
    rule("write", 1, 1, 1)
    assert allowed(2) == 1
    time.sleep(1.05)
    assert allowed(2) == 1


def test_forged_addresses_and_an_ipv6_network_are_one_address(rule):
    rule("write", 3, 3, 60)
    assert sum(allowed(1, HTTP_X_FORWARDED_FOR=f"198.51.100.{n}") for n in range(9)) == 3
    assert sum(allowed(1, address=f"2001:db8::{n}") for n in range(9)) == 3


def test_a_typed_name_is_one_account_in_any_case_and_is_not_stored(rule, redis):
    rule("sign_in", 2, 100, 60)
    assert sum(allowed(1, scope="sign_in", account=name) for name in ("ada!", "ADA!", "Ada!")) == 2
    keys = redis.keys()
    assert len(keys) == 2
    assert all(0 < redis.ttl(key) <= 60 for key in keys)
    assert not any(word in key.lower() for key in keys for word in (b"ada!", b"203.0.113"))


def test_the_operator_scales_every_limit(rule, settings):
    rule("write", 4, 4, 60)
    settings.RATE_LIMIT_SCALE = 2.5
    assert allowed(20, account=1) == 10


def test_answers_count_down_to_a_429_that_says_when_to_retry(either_way, rule, user, post):
    rule("like", 2, 100, 60)
    member, path = Api(user), f"posts/{post.pk}/like/"
    answers = [member.delete(path), member.post(path), member.delete(path)]
    assert [answer["RateLimit-Remaining"] for answer in answers] == ["1", "0", "0"]
    assert {answer["RateLimit-Limit"] for answer in answers} == {"2"}
    assert ["Retry-After" in answer for answer in answers] == [False, False, True]
    assert error(answers[2], 429)["code"] == "rate_limited"
    assert 0 < int(answers[2]["Retry-After"]) == int(answers[2]["RateLimit-Reset"]) <= 60
    assert member.live(post) == (1, 0)


@pytest.mark.parametrize(
    ("request_line", "scope"),
    [
        ("post posts/", "write"),
        ("patch posts/1/", "write"),
        ("delete posts/1/", "write"),
        ("post posts/1/report/", "write"),
        ("post users/ada/follow/", "write"),
        ("delete users/ada/follow/", "write"),
        ("post views/", "view"),
        ("get search/", "search"),
    ],
)
def test_each_write_and_search_is_limited_apart_from_service_tokens(
    rule, user, request_line, scope
):
    rule(scope, 0, 0, 60)
    error(Api(user).request(*request_line.split()), 429)
    response = Api(user, service=True).request(*request_line.split())
    assert response.status_code != 429
    assert int(response["RateLimit-Limit"]) == ratelimits.RULES["service"].per_account


def test_service_tokens_have_a_limit_too(rule, user):
    rule("service", 1, 1, 60)
    backend = Api(user, service=True)
    assert [backend.post("events/", {"events": []}).status_code for _ in range(2)] == [200, 429]
