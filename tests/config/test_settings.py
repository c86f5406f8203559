import os
import re
import runpy
import ssl
import subprocess

import pytest
import redis
from kombu import Connection

from config import addresses, environment
from config.stack import StackError, paths, roles
from config.stack.redis import Redis
from tests.stack import free_port


@pytest.fixture
def settings_with(monkeypatch):
    def load(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(paths.ROOT / "config/settings.py")

    return load


def test_the_defaults_are_private(settings_with):
    settings = settings_with()
    assert not settings["DEBUG"]
    assert settings["ALLOWED_HOSTS"] == ["localhost", "127.0.0.1", "[::1]"]
    assert (settings["TRUSTED_PROXIES"], settings["METRICS_TOKEN"]) == (0, "")


@pytest.mark.parametrize("url", ["https://feed.example.org", " HTTPS://Feed.Example.org:443/ "])
def test_the_url_alone_makes_a_public_site(settings_with, url):
    settings = settings_with(TALLYFEED_URL=url)
    assert settings["ALLOWED_HOSTS"] == ["feed.example.org"]
    assert settings["CSRF_TRUSTED_ORIGINS"] == ["https://feed.example.org"]
    assert settings["DEFAULT_FROM_EMAIL"] == "noreply@feed.example.org"
    assert settings["SECURE_SSL_REDIRECT"] is settings["SESSION_COOKIE_SECURE"] is True


def test_a_public_site_passes_the_deployment_checks():
    done = subprocess.run(
        roles.command("check", "--deploy", "--fail-level=WARNING"),
        env=os.environ | {"TALLYFEED_URL": "https://feed.example.org"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("url", "port", "starttls", "tls"),
    [
        ("smtp+tls://a%40b:p%2Fw@mail", 587, True, False),
        ("smtp+ssl://a%40b:p%2Fw@mail", 465, False, True),
        ("smtp://a%40b:p%2Fw@mail:2525", 2525, True, False),
    ],
)
def test_a_mail_password_is_always_sent_encrypted(settings_with, url, port, starttls, tls):
    settings = settings_with(TALLYFEED_EMAIL_URL=url)
    names = ("HOST", "HOST_USER", "HOST_PASSWORD", "PORT", "USE_TLS", "USE_SSL")
    expected = ["mail", "a@b", "p/w", port, starttls, tls]
    assert [settings[f"EMAIL_{name}"] for name in names] == expected
    assert settings["MAIL_ENABLED"]


def test_pgbouncer_turns_off_what_needs_a_session(settings_with):
    url = "postgres://ada:p%40ss@db:6432/site?sslmode=require"
    database = settings_with(DATABASE_URL=url, TALLYFEED_PGBOUNCER="Yes")["DATABASES"]["default"]
    assert (database["PASSWORD"], database["OPTIONS"]["sslmode"]) == ("p@ss", "require")
    assert database["OPTIONS"]["prepare_threshold"] is None
    assert database["DISABLE_SERVER_SIDE_CURSORS"]


def test_one_url_points_the_cache_and_the_broker_at_the_sentinels(settings_with):
    settings = settings_with(REDIS_URL="redis+sentinel://:pw@a,b:26380/Main/2?sentinel_password=s")
    options = settings["CACHES"]["default"]["OPTIONS"]
    assert options["SENTINELS"] == [("a", 26379), ("b", 26380)]
    assert options["SENTINEL_KWARGS"]["password"] == "s"
    assert settings["CELERY_BROKER_URL"] == "sentinel://:pw@a/2;sentinel://:pw@b:26380/2"
    assert settings["CELERY_BROKER_TRANSPORT_OPTIONS"]["master_name"] == "Main"


@pytest.fixture(scope="module")
def guarded_redis(tmp_path_factory):
    settings = {"port": str(free_port()), "bind": "127.0.0.1", "requirepass": "p@ss;w/rd"}
    with Redis(tmp_path_factory.mktemp("redis"), settings=settings) as server:
        yield server


@pytest.mark.parametrize(
    "form",
    [
        "redis://:{password}@127.0.0.1:{port}/3",
        "redis://:{password}@127.0.0.1:{port}?db=3",
        "redis://:p%40ss;w%2Frd@127.0.0.1:{port}/3/",
        "redis://127.0.0.1:{port}/0?db=3&username=default&password={password}",
        "unix://{socket}?password={password}&db=3",
        "unix://default:{password}@{socket}?db=3",
    ],
)
def test_the_cache_and_the_broker_reach_the_same_redis_database(guarded_redis, form):
    where = {"port": guarded_redis.settings["port"], "socket": guarded_redis.socket}
    found = addresses.redis(form.format(password="p%40ss%3Bw%2Frd", **where))
    assert found.passwords == ["p@ss;w/rd"]
    with redis.Redis.from_url(found.cache_url) as cache:
        assert cache.client_info()["db"] == 3
    with Connection(found.broker_url, transport_options=found.broker_options) as broker:
        assert broker.channel().client.client_info()["db"] == 3


def test_the_broker_checks_the_certificate_of_redis():
    found = addresses.redis("rediss://cache?db=1&ssl_ca_certs=/etc/ca.pem")
    broker = Connection(found.broker_url)
    assert broker.ssl == {"ssl_ca_certs": "/etc/ca.pem", "ssl_cert_reqs": ssl.CERT_REQUIRED}
    assert broker.virtual_host == "1"


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("A=postgresql://db/site?a=1&b=$HOME;c #d", "postgresql://db/site?a=1&b=$HOME;c #d"),
        ("  A = Ada's site  ", "Ada's site"),
        (r"A='a \b&'", r"a \b&"),
        (r'A="a \"b\" \c"', r'a "b" \c'),
        (r"A=a\&b", "a&b"),
        ("A=", ""),
    ],
)
def test_a_settings_file_is_read_as_systemd_reads_it(tmp_path, line, value):
    (tmp_path / "env").write_text(f"# A comment\n\n; Another\n{line}\r\n")
    assert environment.from_file(tmp_path / "env") == {"A": value}


@pytest.mark.parametrize("line", ["export A=hunter2", "A='hunter2", "A=hunter2\\", "hunter2"])
def test_a_bad_line_of_a_settings_file_is_refused_by_number(tmp_path, line):
    (tmp_path / "env").write_text(f"B=1\n{line}\n")
    with pytest.raises(StackError, match="line 2, must be NAME=VALUE"):
        environment.from_file(tmp_path / "env")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TALLYFEED_URL", "feed.example.org"),
        ("TALLYFEED_URL", "https://example.org/hunter2"),
        ("TALLYFEED_URL", "https://example.org:hunter2"),
        ("TALLYFEED_TRUSTED_PROXIES", "-1"),
        ("TALLYFEED_SIGNUP_OPEN", "hunter2"),
        ("TALLYFEED_RATE_LIMIT_SCALE", "nan"),
        ("TALLYFEED_KEEP_VIEW_DAYS", "0"),
        ("TALLYFEED_KEEP_VIEW_DAYS", "1"),
        ("TALLYFEED_KEEP_VIEW_DAYS", "30.5"),
        ("TALLYFEED_KEEP_VIEW_DAYS", "12345678901234567890"),
        ("TALLYFEED_SEARCH_WEIGHTS", "hunter2"),
        ("TALLYFEED_EMAIL_URL", "imap://ada:hunter2@mail"),
        ("DATABASE_URL", "mysql://ada:hunter2@db/site"),
        ("REDIS_URL", "redis+sentinel://:hunter2@a:26379"),
        ("REDIS_URL", "hunter2"),
        ("REDIS_URL", "redis://:hunter2@cache/0?protocol=2"),
        ("REDIS_URL", "redis://:hunter2@cache/0?ssl_cert_reqs=none"),
        ("REDIS_URL", "rediss://:hunter2@cache/0?ssl_cert_reqs=maybe"),
        ("REDIS_URL", "redis://:hunter2@cache/first"),
        ("REDIS_URL", "unix://hunter2/redis.sock"),
        ("REDIS_URL", "redis+sentinel://:hunter2@a/Main?db=1"),
    ],
)
def test_a_bad_value_is_refused_by_name_and_not_repeated(settings_with, name, value):
    with pytest.raises(StackError, match=f"^{name} must be ") as caught:
        settings_with(**{name: value})
    assert value not in str(caught.value) or value == "feed.example.org"
    assert "hunter2" not in str(caught.value)


def test_views_and_hours_are_kept_for_as_long_as_trending_reads_them(settings_with):
    assert settings_with()["KEEP_VIEW_DAYS"] is None
    assert settings_with(TALLYFEED_KEEP_VIEW_DAYS="2")["KEEP_VIEW_DAYS"] == 2
    with pytest.raises(StackError, match=r"^TALLYFEED_KEEP_VIEW_DAYS must be .* from 11 "):
        settings_with(TALLYFEED_TRENDING_WEIGHTS="window_hours=241", TALLYFEED_KEEP_VIEW_DAYS="10")
    assert settings_with(TALLYFEED_KEEP_VIEW_DAYS="11")["KEEP_HOUR_DAYS"] == 11


def test_the_manual_lists_exactly_the_variables_that_are_read():
    name = r"TALLYFEED_[A-Z_]+|DATABASE_URL|REDIS_URL"
    read = {
        variable
        for package in ("config", "feed", "ranking", "engagement")
        for file in (paths.ROOT / package).rglob("*.py")
        for variable in re.findall(f'"({name})"', file.read_text())
    }
    manual = (paths.ROOT / "docs/operations.md").read_text()
    assert set(re.findall(rf"^\| `({name})` \|", manual, re.MULTILINE)) == read
