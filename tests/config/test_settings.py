import os
import re
import runpy
import subprocess

import pytest

from config.stack import StackError, paths, roles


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


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TALLYFEED_URL", "feed.example.org"),
        ("TALLYFEED_URL", "https://example.org/hunter2"),
        ("TALLYFEED_URL", "https://example.org:hunter2"),
        ("TALLYFEED_TRUSTED_PROXIES", "-1"),
        ("TALLYFEED_SIGNUP_OPEN", "hunter2"),
        ("TALLYFEED_RATE_LIMIT_SCALE", "nan"),
        ("TALLYFEED_SEARCH_WEIGHTS", "hunter2"),
        ("TALLYFEED_EMAIL_URL", "imap://ada:hunter2@mail"),
        ("DATABASE_URL", "mysql://ada:hunter2@db/site"),
        ("REDIS_URL", "redis+sentinel://:hunter2@a:26379"),
        ("REDIS_URL", "hunter2"),
    ],
)
def test_a_bad_value_is_refused_by_name_and_not_repeated(settings_with, name, value):
    with pytest.raises(StackError, match=f"^{name} must be ") as caught:
        settings_with(**{name: value})
    assert value not in str(caught.value) or value == "feed.example.org"
    assert "hunter2" not in str(caught.value)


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
