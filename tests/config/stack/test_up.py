"""The launcher, and the commands that find its servers."""

import resource
import select
import signal
import socket
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from config.stack import roles
from tests.processes import descendants, process_table
from tests.stack import PARTS, Stack, free_port, wait_for

ONE_WORKER = {"TALLYFEED_WEB_WORKERS": "1"}
# More than the 1,024 that Granian queues by default.
CROWD = 1200


def healthy(site):
    try:
        return site.request("GET", "/healthz").json()["status"] == "ok"
    except OSError:
        return False


class TestRunningSite:
    @pytest.fixture(scope="class")
    @classmethod
    def site(cls):
        with Stack(env=ONE_WORKER | {"TALLYFEED_STATEMENT_SECONDS": "1"}) as site:
            yield site

    def test_a_second_up_on_the_same_data_is_refused(self, site):
        second = site.run("up", "--port", free_port())
        assert second.returncode == 1
        assert "already running" in second.stderr
        assert wait_for(lambda: healthy(site))

    def test_dbshell_finds_the_database(self, site):
        assert site.manage("dbshell", "--", "-Atc", "SELECT current_database()") == "tallyfeed\n"

    def test_there_is_no_account_to_begin_with(self, site):
        with site.connect() as database:
            assert database.execute("SELECT count(*) FROM feed_user").fetchone() == (0,)

    def test_a_request_gives_up_on_a_statement_that_hangs(self, site):
        with site.connect() as database, database.transaction():
            database.execute("LOCK TABLE feed_post")
            assert site.request("GET", "/api/v1/posts/").status == 503
        assert site.request("GET", "/api/v1/posts/").status == 200

    def test_a_crowd_that_queues_behind_a_locked_table_is_answered_by_the_site(self, site):
        if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 2 * CROWD:
            pytest.skip("`ulimit -n` is too low for the crowd")
        with ExitStack() as opened:
            with site.connect() as database, database.transaction():
                database.execute("LOCK TABLE feed_post")
                clients = []
                for _ in range(CROWD):
                    client = socket.create_connection(("127.0.0.1", site.port), 60)
                    client.sendall(b"GET /api/v1/posts/ HTTP/1.1\r\nHost: localhost\r\n\r\n")
                    clients.append(opened.enter_context(client))
                # Three rounds of statement timeouts, which is longer than Granian would wait.
                answered = select.poll()
                for client in clients:
                    answered.register(client, select.POLLIN)
                wait_for(lambda: len(answered.poll(0)) >= 3 * roles.web_threads())
            for client in clients:
                with HTTPResponse(client) as response:
                    response.begin()
                    assert response.status == 200 or "Retry-After" in response.headers

    @pytest.mark.parametrize("fault", ["down", "frozen"])
    def test_without_postgres_the_answer_is_503_until_it_is_back(self, site, fault):
        with getattr(site, fault)("postgres"):
            wait_for(lambda: site.request("GET", "/healthz").status == 503)
            page, api = site.request("GET", "/"), site.request("GET", "/api/v1/posts/")
        assert (page.status, page.headers.get_content_type()) == (503, "text/html")
        assert (api.status, api.headers.get_content_type()) == (503, "application/json")
        wait_for(lambda: site.request("GET", "/").status == 200)

    def test_a_failed_password_reset_is_logged_without_its_link(self, site):
        with site.down("postgres"):
            wait_for(lambda: site.request("GET", "/reset/MQ/my-token/").status == 503, 10)
        wait_for(lambda: site.request("GET", "/").status == 200)
        assert "reset/<slug:uidb64>/<slug:token>/" in site.output
        assert "my-token" not in site.output

    def test_every_part_that_dies_is_restarted_and_jobs_resume(self, site):
        for part in ("web", "worker", "beat"):
            site.wait_for_restart(part, site.kill(part))
        wait_for(lambda: healthy(site))
        with site.down("redis"):
            assert site.request("GET", "/healthz").json()["redis"] == "down"
        with site.connect() as database:
            database.execute("DELETE FROM engagement_heartbeat")
            wait_for(lambda: database.execute("TABLE engagement_heartbeat").fetchall())


def test_nothing_is_left_running_and_the_data_is_kept_however_the_site_is_stopped():
    with Stack(env=ONE_WORKER) as site:
        token = site.manage("token", "ada", "--create").strip()
        for stopped, number in enumerate((signal.SIGKILL, signal.SIGINT), start=1):
            site.request("POST", "/api/v1/posts/", {"body": f"Post {stopped}"}, token=token)
            assert len(site.request("GET", "/api/v1/posts/").json()["results"]) == stopped
            started = set(descendants(site.pid))
            assert {site.pid_of(part) for part in PARTS} < started

            site.kill("up", number)
            wait_for(lambda: not site.running and not process_table().keys() & started)  # noqa: B023
            if number == signal.SIGKILL:
                site.start()
                site.wait_until_ready()
        assert site.exit_status == 0
        assert "Traceback" not in site.output
        assert "panic" not in site.output


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        done = Stack(data_dir=tmp_path).run("up", "--port", port)
    assert done.returncode == 1
    assert f"Cannot listen on port {port}" in done.stderr


@pytest.mark.parametrize("command", ["reconcile", "dbshell"])
def test_a_command_says_to_start_the_site(tmp_path, command):
    done = Stack(data_dir=tmp_path).run(command)
    assert done.returncode == 1
    assert "Start `./run up`" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_web_host_on_a_shared_database_must_be_given_the_shared_key(tmp_path):
    done = Stack(data_dir=tmp_path, env={"DATABASE_URL": "postgresql:///site"}).run("web")
    assert done.returncode == 1
    assert "Set TALLYFEED_SECRET_KEY" in done.stderr
