"""A real site on a real small disk, which another program fills."""

import shutil
import signal
from contextlib import ExitStack, suppress

import psycopg
import pytest

from config.ops import assets
from config.stack import StackError
from config.stack.disk import MARGIN_BYTES
from tests.faults import disk
from tests.faults.drill import Drill
from tests.stack import PARTS, wait_for

READS = ["/", "/trending/", "/search/?q=drill", "/login/", "/api/v1/posts/", "/healthz", "/metrics"]
# Enough ledger rows that a read tries to fold them.
UNFOLDED = 400
ADD_VIEWS = (
    "INSERT INTO engagement_ledger (post_id, views) SELECT %s, 1 FROM generate_series(1, %s)"
)
USE_UP_THE_WAL = """
SELECT pg_logical_emit_message(false, 'filler', repeat('x', 1000000)) FROM generate_series(1, 600)
"""
KILL_THIS_BACKEND = "COPY (SELECT 1) TO PROGRAM 'kill -9 $PPID'"


def entered_or_skipped(manager):
    with ExitStack() as stack:
        try:
            value = stack.enter_context(manager)
        except StackError as error:
            if "Cannot mount" not in str(error):
                raise
            pytest.skip(str(error))
        yield value


@pytest.fixture(scope="module")
def site():
    env = {"TALLYFEED_WEB_WORKERS": "1", "TALLYFEED_METRICS_TOKEN": "sesame"}
    yield from entered_or_skipped(disk.site_on_small_disk(env=env))


@pytest.fixture(scope="module")
def drill(site):
    return Drill(site, accounts=100, seed=1)


@pytest.fixture
def tiny_disk():
    yield from entered_or_skipped(disk.small_disk(1))


def answers(site, path):
    with suppress(OSError):
        return site.request("GET", path, token="sesame" * (path == "/metrics")).status == 200


def write(site, drill):
    return site.request("POST", "/api/v1/posts/", {"body": "Room?"}, token=drill.author_token)


def assert_read_only(site, drill, post):
    assert [path for path in [*READS, f"/posts/{post}/"] if not answers(site, path)] == []
    assert "read-only" in " ".join(site.request("GET", "/healthz").json()["problems"])
    refusal = write(site, drill)
    assert (refusal.status, refusal.json()["error"]["code"]) == (503, "unavailable")
    assert int(refusal.headers["Retry-After"]) > 0


def assert_recovers(site, drill):
    wait_for(lambda: write(site, drill).status == 201, what="a write")
    assert (site.data_dir / "reserve").stat().st_size == 2 * MARGIN_BYTES
    wait_for(lambda: site.request("GET", "/healthz").json()["status"] == "ok", what="the jobs")


def test_nothing_acknowledged_is_lost_when_the_disk_fills_under_traffic(drill):
    result = drill.run(disk.disk_full, seconds=1, clients=4, rest=0.01)
    assert result.problems == []
    assert {status for status, _ in result.failures} == {503}


def test_reads_go_on_with_no_byte_free_and_after_the_death_of_every_part(site, drill):
    post = drill.new_post()
    with ExitStack() as disk_is_full:
        with site.frozen("worker"), site.connect() as database:
            database.execute(ADD_VIEWS, [post, UNFOLDED])
            fill_again = disk_is_full.enter_context(disk.filled(site.data_dir.parent))
            wait_for(lambda: disk.is_read_only(site))
        fill_again()
        assert shutil.disk_usage(site.data_dir).free == 0
        assert_read_only(site, drill, post)
        card = site.request("GET", f"/api/v1/posts/{post}/").json()
        assert (card["view_count"], card["counts"]) == (UNFOLDED, "live")

        killed = {part: site.kill(part) for part in reversed(PARTS)}
        for part, old in killed.items():
            site.wait_for_restart(part, old)
        wait_for(lambda: answers(site, "/healthz"))
        assert_read_only(site, drill, post)
    assert_recovers(site, drill)


@pytest.mark.parametrize("crash", [USE_UP_THE_WAL, KILL_THIS_BACKEND], ids=["panic", "kill"])
def test_reads_come_back_after_postgres_crashes_with_no_byte_free(site, drill, crash):
    post = drill.new_post()
    with disk.filled(site.data_dir.parent) as fill_again:
        wait_for(lambda: disk.is_read_only(site))
        fill_again()
        old = site.pid_of("postgres")
        with site.connect() as database, pytest.raises(psycopg.OperationalError):
            database.execute(crash)
        # Its other backends go on answering for a moment.
        site.wait_for_restart("postgres", old)
        wait_for(lambda: answers(site, "/healthz"), 30, "Postgres")
        assert_read_only(site, drill, post)
    assert_recovers(site, drill)


def test_the_site_starts_on_a_full_disk(site, drill):
    post = drill.new_post()
    site.kill("up", signal.SIGINT)
    site.reap()
    with disk.filled(site.data_dir.parent):
        site.start()
        site.wait_until_ready()
        assert_read_only(site, drill, post)
    assert_recovers(site, drill)
    assert "Traceback" not in site.output


def test_static_files_that_do_not_fit_are_served_from_their_apps(tiny_disk, settings, client):
    settings.STATIC_ROOT = tiny_disk / "static"
    assets.collect()
    assert [file.name for file in settings.STATIC_ROOT.iterdir()] == ["collected"]
    url = assets.staticfiles_storage.url("admin/css/base.css")
    response = client.get(url)
    assert (url, response.status_code) == ("/static/admin/css/base.css", 200)
    assert b"body" in response.getvalue()
