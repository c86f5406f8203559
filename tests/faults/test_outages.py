"""Outages as a reader and an operator meet them, on a real site."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.factories import PASSWORD
from tests.faults import faults
from tests.faults.checker import PROMISED_SECONDS
from tests.faults.traffic import Session
from tests.stack import wait_for

REFRESH = "engagement.tasks.refresh"


class Post:
    def __init__(self, drill, *, likes=0):
        self.site, self.id = drill.site, drill.new_post()
        self.tokens = iter(drill.tokens.values())
        for _ in range(likes):
            self.like()

    def like(self):
        """Like it from a new account, and return the count in the answer."""
        path = f"/api/v1/posts/{self.id}/like/"
        return self.site.request("POST", path, token=next(self.tokens)).json()["like_count"]

    def listed(self):
        cards = self.site.request("GET", "/api/v1/posts/").json()["results"]
        [card] = [card for card in cards if card["id"] == self.id]
        return card["like_count"], card["counts"]

    def wait_until_cached_as(self, likes):
        wait_for(lambda: self.listed() == (likes, "display"), PROMISED_SECONDS, f"{likes} likes")

    def wait_until_stored_as(self, likes):
        query = "SELECT 1 FROM engagement_total WHERE post_id = %s AND likes = %s"
        faults.wait_for_row(self.site, query, [self.id, likes])


def signed_in(site, form):
    return Session(site, form, username="ada", password=PASSWORD)


def health(site):
    return site.request("GET", "/healthz").json()


def test_beat_repairs_a_total_and_a_cached_count_that_were_damaged_by_hand(site, drill):
    stored, cached = Post(drill, likes=10), Post(drill, likes=3)
    stored.wait_until_stored_as(10)
    with site.connect() as database, site.redis() as redis:
        database.execute("UPDATE engagement_total SET likes = 999 WHERE post_id = %s", [stored.id])
        # The schedule is rows, so the test need not wait out its minute.
        database.execute(
            "UPDATE django_celery_beat_intervalschedule SET every = 2 WHERE every = 60"
        )
        database.execute("UPDATE django_celery_beat_periodictasks SET last_update = now()")

        def repairs():
            # A key that expired first would be right again with no repair, so it is kept wrong.
            cached.listed()
            redis.hset(key, "likes", 777)
            found = database.execute(
                "SELECT DISTINCT post_id, place, found_likes, true_likes FROM engagement_repair"
                " JOIN engagement_reconcilerun run ON run.id = run_id "
                " WHERE trigger = 'beat' AND post_id >= %s",
                [stored.id],
            )
            return set(found)

        key = f"tallyfeed:1:counts:{cached.id}"
        expected = {(stored.id, "total", 999, 10), (cached.id, "redis", 777, 3)}
        wait_for(lambda: repairs() >= expected, 150, "both repairs")
    stored.wait_until_stored_as(10)
    stored.wait_until_cached_as(10)
    cached.wait_until_cached_as(3)


@pytest.fixture(scope="module")
def stopped_beat(site):
    """Shared, so that the jobs grow stale while the test before waits for a key to expire."""
    wait_for(lambda: health(site)["job_age_seconds"][REFRESH] is not None, what="a refresh")
    pid = site.kill("beat", signal.SIGSTOP)
    yield pid
    if site.pid_of("beat") == pid:
        os.kill(pid, signal.SIGCONT)


@pytest.mark.usefixtures("stopped_beat")
def test_an_outage_of_redis_is_no_outage_of_the_site(site, drill):
    reader, post = signed_in(site, "/signup/"), Post(drill, likes=5)
    post.wait_until_cached_as(5)
    with faults.old_dump(site), site.down("redis"):
        assert post.like() == 6
        assert post.listed() == (6, "live")
        assert reader.is_signed_in()
        assert signed_in(site, "/login/").is_signed_in()
        assert health(site)["redis"] == "down"
    post.wait_until_cached_as(6)

    with site.redis() as redis, ThreadPoolExecutor() as pool:
        redis.flushall()
        assert set(pool.map(Post.like, [post, post])) <= {7, 8}
    post.wait_until_cached_as(8)

    with site.frozen("redis"):
        assert post.like() == 9
        assert post.listed() == (9, "live")
        assert reader.is_signed_in()
    assert reader.is_signed_in()


@pytest.mark.usefixtures("stopped_beat")
def test_a_like_is_not_added_to_a_count_that_missed_an_unlike(site, drill):
    post = Post(drill, likes=5)
    post.wait_until_cached_as(5)
    first_liker = next(iter(drill.tokens.values()))
    with site.frozen("redis"):
        site.request("DELETE", f"/api/v1/posts/{post.id}/like/", token=first_liker)
    wait_for(lambda: post.listed()[1] == "display", what="the site to use Redis again")
    assert post.like() == 5


def test_health_names_a_dead_scheduler_and_two_beats_count_once(site, drill, stopped_beat):
    post = Post(drill, likes=10)
    wait_for(lambda: REFRESH in health(site)["stale_jobs"], what="a stale refresh")
    report = health(site)
    assert report["status"] == "degraded"
    assert any(REFRESH in problem for problem in report["problems"])
    post.wait_until_cached_as(10)

    site.kill("beat")
    with faults.second_beat(site):
        site.wait_for_restart("beat", stopped_beat)
        wait_for(lambda: REFRESH not in health(site)["stale_jobs"], what="a fresh refresh")
        post.wait_until_stored_as(10)
        post.wait_until_cached_as(10)
