"""Finding programs and installing missing ones, against stand-ins for them and for sudo."""

import os

import pytest

from config.stack import StackError, programs


@pytest.fixture
def fake(tmp_path, monkeypatch):
    """An ordinary user whose PATH holds only the programs that the test makes."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)

    def make(name, status=0):
        record = tmp_path / f"{name}.arguments"
        (tmp_path / name).write_text(f'#!/bin/sh\nprintf "%s " "$@" > {record}\nexit {status}\n')
        (tmp_path / name).chmod(0o755)
        return record

    return make


def test_a_missing_server_is_installed_through_sudo_and_its_service_turned_off(fake, capfd):
    fake("apt-get")
    sudo = fake("sudo")
    programs.require(programs.REDIS)
    assert "Installing Redis through sudo" in capfd.readouterr().err
    assert "apt-get install -y --no-install-recommends redis-server" in sudo.read_text()
    assert "for service in redis-server;" in sudo.read_text()


def test_nothing_is_installed_when_the_program_is_there(fake):
    for name in ("apt-get", "redis-server"):
        fake(name)
    sudo = fake("sudo")
    programs.require(programs.REDIS)
    assert not sudo.exists()


@pytest.mark.parametrize("sudo_refuses", [False, True])
@pytest.mark.parametrize(
    ("manager", "command"),
    [
        ("apt-get", "apt-get update && apt-get install -y --no-install-recommends redis-server"),
        ("dnf", "dnf install -y redis"),
        ("apk", "apk add redis"),
    ],
)
def test_without_a_working_sudo_the_exact_command_is_printed(fake, manager, command, sudo_refuses):
    fake(manager)
    if sudo_refuses:
        fake("sudo", status=1)
    with pytest.raises(StackError, match=f"as root, then try again:\n\n    {command}\n"):
        programs.require(programs.REDIS)


def test_an_unknown_system_is_told_what_to_install(fake):
    with pytest.raises(StackError, match="Install Redis with your system's package manager"):
        programs.require(programs.REDIS)


@pytest.mark.parametrize(
    ("server", "order"),
    [(15, [15, 17, 18]), (16, [17, 18, 15]), (17, [17, 18, 15]), (19, [18, 17, 15])],
)
def test_the_client_that_matches_the_server_comes_first(tmp_path, monkeypatch, server, order):
    for version in (15, 17, 18):
        client = tmp_path / str(version) / "pg_dump"
        client.parent.mkdir()
        client.write_text(f"#!/bin/sh\necho 'pg_dump (PostgreSQL) {version}.2'\n")
        client.chmod(0o755)
    monkeypatch.setattr(programs, "POSTGRES_FOLDERS", [f"{tmp_path.relative_to('/')}/*"])
    monkeypatch.setenv("PATH", str(tmp_path / "18"))
    found = programs.postgres_clients("pg_dump", server=server)
    assert found == [tmp_path / str(version) / "pg_dump" for version in order]
