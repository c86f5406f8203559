"""The middleware runs on a clock of the test's own, around views that only move that clock."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from django.http import HttpResponse
from django.test import RequestFactory

from feed.http import fairness, routes

FLOODER, NEIGHBOUR = "203.0.113.1", "203.0.113.2"


class Site:
    def __init__(self):
        self.now, self.processor, self.slept = 1000.0, 0.0, 0.0
        self.middleware = fairness.FairnessMiddleware(self.view)

    def monotonic(self):
        return self.now

    def thread_time(self):
        return self.processor

    def sleep(self, seconds):
        self.now += seconds
        self.slept += seconds

    def view(self, request):
        request.resolver_match = routes.resolve(request.path_info)
        request.hold()
        self.processor += request.works
        self.now += request.works + request.waits
        return HttpResponse()

    def ask(self, line, address=FLOODER, *, works=0.001, waits=0, hold=lambda: None, **more):
        request = RequestFactory().generic(*line.split(), REMOTE_ADDR=address)
        vars(request).update(works=works, waits=waits, hold=hold, **more)
        return self.middleware(request)

    @contextmanager
    def serving(self, *arguments):
        """Within the block, one such request is inside its view."""
        inside, done = threading.Event(), threading.Event()
        with ThreadPoolExecutor() as pool:
            answer = pool.submit(self.ask, *arguments, hold=lambda: (inside.set(), done.wait()))
            try:
                assert inside.wait(30)
                yield
            finally:
                done.set()
        assert answer.result().status_code == 200


@pytest.fixture
def site(monkeypatch):
    site = Site()
    monkeypatch.setattr(fairness, "time", site)
    return site


def exhaust(site, line, **cost):
    for _ in range(100):
        assert site.ask(line, **cost).status_code == 200


@pytest.mark.parametrize(
    ("line", "cost"),
    [
        ("GET /feed.atom", {"works": 0.27}),
        ("POST /login/", {"works": 0.04}),
        ("GET /api/v1/search/", {"waits": 0.1}),
        ("GET /no/such/page", {"works": 0.05}),
    ],
)
def test_an_address_past_its_allowance_holds_one_thread_and_nothing_else_suffers(site, line, cost):
    exhaust(site, line, **cost)
    with site.serving(line):
        refused = site.ask(line)
        assert (refused.status_code, refused["Retry-After"]) == (429, "1")
        assert site.ask(line, NEIGHBOUR).status_code == 200
        assert site.ask("POST /api/v1/posts/1/like/").status_code == 200
        assert site.ask("GET /login/").status_code == 200


@pytest.mark.parametrize("works", [0.005, 0.1])
@pytest.mark.parametrize(("other", "status"), [(FLOODER, 200), (NEIGHBOUR, 429)])
def test_heavy_requests_have_a_smaller_burst_while_others_call(site, other, status, works):
    line = "GET /feed.atom"
    for _ in range(round(1 / works)):
        site.ask(line, works=works)
    site.ask("GET /", other)
    site.sleep = lambda seconds: None
    with site.serving(line):
        assert site.ask(line).status_code == status
        assert site.ask("GET /login/").status_code == 200


def test_while_others_want_the_process_it_gets_a_quarter_of_the_time(site):
    exhaust(site, "GET /feed.atom", works=0.1)
    began, worked = site.now, site.processor
    for _ in range(200):
        site.ask("GET /", NEIGHBOUR, works=0)
        site.ask("GET /feed.atom", works=0.1)
    assert (site.processor - worked) / (site.now - began) == pytest.approx(0.25, abs=0.02)


def test_a_lone_client_that_asks_one_thing_at_a_time_is_never_slowed_for_long(site):
    exhaust(site, "GET /api/v1/posts/", works=0.1)
    site.slept = 0
    exhaust(site, "GET /api/v1/posts/", works=0.1)
    assert site.slept == 0


@pytest.mark.parametrize(
    "cost", [{"works": 0.0015, "waits": 3}, {"works": 1, "auth": SimpleNamespace(service=True)}]
)
def test_a_slow_database_and_the_operators_backend_spend_no_allowance(site, cost):
    exhaust(site, "POST /api/v1/views/", **cost)
    with site.serving("POST /api/v1/views/"):
        assert site.ask("POST /api/v1/views/").status_code == 200
    assert site.slept == 0


def test_searches_that_run_side_by_side_are_not_each_charged_the_whole_wait(site):
    line = "GET /api/v1/search/"
    with (
        site.serving(line, NEIGHBOUR),
        site.serving(line, NEIGHBOUR),
        site.serving(line, NEIGHBOUR),
    ):
        for _ in range(50):
            site.ask(line, waits=0.1)
    assert site.slept == 0


def test_an_allowance_comes_back(site):
    exhaust(site, "GET /feed.atom", works=1)
    site.now += 2
    with site.serving("GET /feed.atom"):
        assert site.ask("GET /feed.atom").status_code == 200


def test_a_view_that_many_addresses_make_costly_leaves_half_the_threads_free(site):
    for number in range(200):
        site.ask("POST /login/", f"198.51.100.{number}", works=0.05)
    with site.serving("POST /login/", FLOODER), site.serving("POST /login/", NEIGHBOUR):
        refused = site.ask("POST /login/", "203.0.113.3")
        assert (refused.status_code, refused["Retry-After"]) == (503, "1")
        assert site.ask("POST /api/v1/posts/1/like/").status_code == 200


def test_the_memory_of_addresses_is_bounded(site, monkeypatch):
    monkeypatch.setattr(fairness, "MAX_KEYS", 10)
    bucket = fairness.LeakyBucket(burst=2, rate=0.25)
    for key in range(100):
        bucket.add(key, 1, now=0)
    assert list(bucket.empty_at) == list(range(90, 100))
    bucket.add("later", 1, now=60)
    assert list(bucket.empty_at) == ["later"]
