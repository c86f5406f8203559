import pytest
from django.test import RequestFactory
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from feed.http import budgets, ratelimits
from tests import factories
from tests.feed.api.client import Api, error

LIMIT, AT_A_TIME = 200, 10


@pytest.fixture(autouse=True)
def small(monkeypatch):
    rule = ratelimits.RULES["view"]._replace(per_account=LIMIT, per_address=LIMIT)
    monkeypatch.setitem(ratelimits.RULES, "view", rule)
    monkeypatch.setattr(budgets, "UNREPORTED_SHARE", AT_A_TIME / LIMIT)


def charge(amount=1):
    return budgets.charge(RequestFactory().post("/"), "view", account=None, amount=amount)


def test_redis_is_told_a_share_of_the_limit_at_a_time(redis):
    assert [charge().remaining for _ in range(AT_A_TIME - 1)] == [*range(199, 190, -1)]
    assert redis.keys() == []
    assert charge().remaining == LIMIT - AT_A_TIME
    assert [redis.get(key) for key in redis.keys()] == [b"10"]  # noqa: SIM118 (it is no dict)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(order=st.lists(st.integers(0, 3), min_size=1, max_size=50))
def test_processes_pass_the_limit_by_at_most_their_shares(order, monkeypatch, redis):
    redis.flushdb()
    processes, passed = {number: {} for number in order}, 0
    for nth in range(2 * LIMIT):
        monkeypatch.setattr(budgets, "_windows", processes[order[nth % len(order)]])
        passed += charge().remaining >= 0
    assert LIMIT <= passed <= LIMIT + AT_A_TIME * (len(processes) - 1)


def test_threads_lose_no_count(redis):
    factories.at_once(*[lambda: [charge() for _ in range(20)]] * 8)
    [key] = redis.keys()
    assert int(redis.get(key)) == 160


def test_a_late_answer_does_not_give_back_what_was_spent_meanwhile(monkeypatch):
    count = ratelimits.count

    def overtaken(*args, **kwargs):
        monkeypatch.setattr(ratelimits, "count", count)
        answer = count(*args, **kwargs)
        charge(LIMIT - AT_A_TIME)
        return answer

    monkeypatch.setattr(ratelimits, "count", overtaken)
    charge(AT_A_TIME)
    assert charge().remaining == -1


def test_a_window_that_redis_begins_first_is_not_spent_already(monkeypatch, redis):
    charge(LIMIT)
    last_moment = budgets.monotonic() + 59
    monkeypatch.setattr(budgets, "monotonic", lambda: last_moment)
    redis.flushdb()
    assert [charge().remaining for _ in range(2)] == [LIMIT - 1, LIMIT - 2]


def test_a_new_window_starts_afresh(monkeypatch, redis):
    assert [charge() for _ in range(LIMIT + 1)][-1].remaining < 0
    later = budgets.monotonic() + 61
    monkeypatch.setattr(budgets, "monotonic", lambda: later)
    redis.flushdb()
    assert charge() == (LIMIT, LIMIT - 1, 60)


def test_a_crowd_does_not_make_a_process_forget_who_has_spent_their_limit(monkeypatch):
    monkeypatch.setattr(budgets, "MAX_CLIENTS", 10)
    for _ in range(LIMIT):
        charge()
    for number in range(50):
        guest = RequestFactory().post("/", REMOTE_ADDR=f"203.0.113.{number}")
        budgets.charge(guest, "view", account=None)
    assert len(budgets._windows) <= 10
    with pytest.raises(ratelimits.RateLimited):
        budgets.check(RequestFactory().post("/"), "view", account=None)


def test_a_guests_reports_count_down_to_a_429(post):
    answers = [Api().post("views/", {"posts": [post.pk]}) for _ in range(LIMIT + 1)]
    assert [int(answer["RateLimit-Remaining"]) for answer in answers] == [*range(199, -1, -1), 0]
    assert {answer.status_code for answer in answers[:-1]} == {200}
    assert error(answers[-1], 429)["code"] == "rate_limited"
    assert 0 < int(answers[-1]["Retry-After"]) <= 60
