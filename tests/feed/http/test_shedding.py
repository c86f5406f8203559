"""The site runs on a clock of the test's own, and each request says how long it has waited."""

import itertools

import pytest
from django.test import Client

from feed.http import shedding
from feed.site import current
from tests import factories

BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"}


class Site:
    def __init__(self, post, member):
        self.now, self.skew, self.client = 1_800_000_000.0, 0, Client()
        self.addresses = (f"100.64.{n // 256}.{n % 256}" for n in itertools.count())
        token, counts = factories.bearer(member), f"/api/v1/counts/?posts={post.pk}"
        view = "POST", "/api/v1/views/", f'{{"posts": [{post.pk}]}}'
        self.requests = {
            "poll": ("GET", counts, "", {}),
            "member's poll": ("GET", counts, "", {"Cookie": "sessionid=any"}),
            "backend's counts": ("GET", counts, "", token),
            "sign-in": ("GET", "/login/", "", {}),
            "page": ("GET", "/how-we-count/", "", {}),
            "view": (*view, {}),
            "member's view": (*view, token),
            "member's read": ("GET", f"/api/v1/posts/{post.pk}/", "", token),
            "like": ("POST", f"/api/v1/posts/{post.pk}/like/", "", token),
            "health": ("GET", "/healthz", "", {}),
        }

    def ask(self, kind, waited, address=None, stamp=None):
        *request, headers = self.requests[kind]
        headers = headers | {
            "X-Request-Start": stamp or f"t={self.now - self.skew - waited:.3f}",
            "X-Forwarded-For": address or next(self.addresses),
        }
        self.client.cookies.clear()
        return self.client.generic(*request, "application/json", headers=BROWSER | headers)

    def refused(self, waited):
        return [kind for kind in self.requests if self.ask(kind, waited).status_code == 503]

    def busy(self, seconds, waited, *, every=0.1, **options):
        """Guests keep asking for a page. Returns whether the last one was refused."""
        for _ in range(round(seconds / every)):
            self.now += every
            response = self.ask("page", waited, **options)
        return response.status_code == 503


@pytest.fixture
def site(post, user, settings, monkeypatch):
    settings.TRUSTED_PROXIES = 1
    site = Site(post, user)
    for clock in ("time", "monotonic"):
        monkeypatch.setattr(shedding, clock, lambda: site.now)
    monkeypatch.setattr(shedding, "IDLE_SECONDS", 2)  # Its requests take no time.
    site.busy(0.2, waited=0)
    return site


def test_polls_go_first_then_guests_pages_then_their_views_and_never_a_like(site):
    assert site.busy(0.8, waited=0.2)
    polls = ["poll", "member's poll"]
    assert site.refused(0.002) == []
    assert site.refused(0.008) == polls
    assert site.refused(0.05) == [*polls, "page"]
    assert site.refused(5) == [*polls, "sign-in", "page", "view"]


def test_a_refusal_says_when_to_return_and_reads_nothing(site, django_assert_num_queries):
    site.busy(0.8, waited=0.2)
    with django_assert_num_queries(0):
        page, poll = site.ask("page", 0.2), site.ask("poll", 0.2)
    assert "more visitors than it can serve" in page.text
    assert poll.json()["error"]["code"] == "unavailable"
    for response in (page, poll):
        assert response["Retry-After"] == "5"
        assert response["Cache-Control"] == "private, no-cache"
        assert "default-src" in response["Content-Security-Policy"]


def test_a_refusal_holds_nothing_of_the_request_that_it_was_first_made_for(site):
    site.busy(0.8, waited=0.2)
    site.requests["page"] = "GET", "/posts/new/?title=secret&next=/secret/", "", {}
    response = site.ask("page", 0.2)
    assert response.status_code == 503
    assert "secret" not in response.text


def test_a_refusal_follows_the_sites_name_within_a_minute(site):
    assert site.busy(0.8, waited=0.2)
    current.change(name="Night Market")
    site.busy(60, waited=0, every=1)
    assert site.busy(0.8, waited=0.2)
    assert "Night Market" in site.ask("page", 0.2).text


def test_a_short_queue_or_a_passing_one_refuses_nobody(site):
    assert not site.busy(3, waited=0.04)
    for _ in range(5):
        assert not site.busy(0.4, waited=2)
        assert not site.busy(0.1, waited=0.03)


def test_a_queue_that_stands_is_an_overload_even_if_it_does_not_grow(site):
    assert site.busy(0.8, waited=0.07)


@pytest.mark.parametrize(("calm", "refused"), [(3, True), (9, False)])
def test_refusals_return_sooner_just_after_an_overload(site, calm, refused):
    assert site.busy(0.8, waited=0.2)
    site.busy(calm, waited=0.001)
    assert site.refused(0.03) == []
    assert site.busy(0.3, waited=0.2) == refused


def test_two_slow_requests_far_apart_are_no_standing_queue(site):
    assert not site.busy(6, waited=1, every=3)


def test_refusals_end_with_the_overload(site):
    assert site.busy(3, waited=0.2)
    site.busy(2.5, waited=0.001)
    assert site.refused(0.05) == []


def test_a_busy_site_that_once_stalled_stops_refusing(site):
    assert site.busy(0.8, waited=0.2)
    for _ in range(6):
        site.busy(0.4, waited=0.002)
        refused = site.busy(0.1, waited=0.03)
    assert not refused


@pytest.mark.parametrize("headers", [{}, {"Cookie": "sessionid=made-up"}])
@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_one_flooding_address_is_refused_and_no_other_guest(site, method, headers):
    page, site.requests["page"] = site.requests["page"], (method, "/how-we-count/", "", headers)
    assert site.busy(3, waited=0.2, every=0.05, address="203.0.113.1")
    site.requests["page"] = page
    assert site.refused(0.2) == []
    assert "page" in site.refused(5)


def test_a_site_with_idle_threads_believes_no_delay(site, monkeypatch):
    monkeypatch.setattr(shedding, "IDLE_SECONDS", 0.02)
    assert not site.busy(2, waited=0.3)


@pytest.mark.parametrize("skew", [-3600, 0.3, 3600])
def test_a_proxy_whose_clock_is_wrong_is_not_an_overload(site, skew):
    site.skew, site.client = skew, Client()
    assert not site.busy(2, waited=0.001)


@pytest.mark.parametrize("step", [-3600, 3600])
def test_a_clock_that_is_set_refuses_nobody_for_long(site, step):
    site.skew = step
    site.busy(2 * shedding.SKEW_SECONDS + 3, waited=0, every=0.25)
    assert site.refused(0) == []


@pytest.mark.parametrize("stamp", ["t=", "t=nan", "t=1", "t=-1800000000.000"])
def test_a_stamp_that_is_no_time_is_ignored(site, stamp):
    assert not site.busy(1, waited=0, stamp=stamp)


def test_without_a_proxy_nobody_is_believed(site, settings):
    settings.TRUSTED_PROXIES, site.client = 0, Client()
    site.busy(0.2, waited=0)
    assert not site.busy(1, waited=1)
