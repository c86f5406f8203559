"""Finds the system programs that Tallyfeed runs, and installs those that are missing."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from config.stack import StackError, say

INSTALL_COMMANDS = {
    "apt-get": "apt-get install -y --no-install-recommends",
    "dnf": "dnf install -y",
    "pacman": "pacman -S --noconfirm --needed",
    "apk": "apk add",
    "brew": "brew install",
}

# Debian starts a server as it installs it, and again at every boot. Tallyfeed runs its own.
APT_WITHOUT_SERVICES = """
set -e
if [ ! -e /usr/sbin/policy-rc.d ]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d
    chmod 755 /usr/sbin/policy-rc.d
fi
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq || true
if ! output=$({install} -qq -o DPkg::Lock::Timeout=300 2>&1); then
    echo "$output"
    exit 1
fi
for service in {services}; do
    systemctl disable --now "$service" > /dev/null 2>&1 || true
    update-rc.d "$service" disable > /dev/null 2>&1 || true
    service "$service" stop > /dev/null 2>&1 || true
done
"""

# Where packages keep Postgres's programs, which are often not on PATH.
POSTGRES_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/libexec/postgresql*",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


def postgres_versions(name: str = "postgres") -> dict[int, Path]:
    """For each installed major version of PostgreSQL that has this program, its folder."""
    on_path = [shutil.which(name, path=folder) for folder in os.get_exec_path()]
    found = [Path(path).resolve() for path in on_path if path]
    found += [path for pattern in POSTGRES_FOLDERS for path in Path("/").glob(f"{pattern}/{name}")]
    versions: dict[int, Path] = {}
    for program in dict.fromkeys(found):
        # On Debian, PATH leads to a wrapper of another name that picks a version itself.
        if program.name == name:
            banner = subprocess.run([program, "--version"], capture_output=True, text=True, cwd="/")
            if number := re.search(r"\d+", banner.stdout):
                versions.setdefault(int(number[0]), program.parent)
    return versions


def postgres_clients(name: str, *, server: int) -> list[Path]:
    """Each installed `pg_dump` or `pg_restore`, the best for a server of this version first.

    That is its own version, then the newer ones, then the older ones.
    """
    installed = postgres_versions(name)
    if not installed:
        raise StackError(f"Install PostgreSQL {server}'s client programs: {name} is missing.")
    order = sorted(installed, key=lambda version: (version < server, abs(version - server)))
    return [installed[version] / name for version in order]


def postgres_client(name: str) -> str:
    """The newest `psql`, which can talk to any older server."""
    if installed := postgres_versions(name):
        return str(installed[max(installed)] / name)
    raise StackError(f"Install PostgreSQL's client programs: {name} is missing.")


def server_environment() -> dict[str, str]:
    """Redis 8 refuses to start if LANG names a locale that is not installed. C always is."""
    return {**os.environ, "LC_ALL": "C"}


def redis_server() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


def daemon(name: str) -> str | None:
    """Find a server program. Debian leaves /usr/sbin off an ordinary user's PATH."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


@dataclass(frozen=True)
class Program:
    name: str
    find: Callable[[], object]
    packages: dict[str, str]
    debian_service: str = ""


POSTGRES = Program(
    "PostgreSQL",
    postgres_versions,
    {
        "apt-get": "postgresql",
        "dnf": "postgresql-server postgresql-contrib",
        "pacman": "postgresql",
        "apk": "postgresql postgresql-contrib",
        "brew": "postgresql@17",
    },
    debian_service="postgresql",
)
REDIS = Program(
    "Redis",
    redis_server,
    {
        "apt-get": "redis-server",
        "dnf": "redis",
        "pacman": "valkey",
        "apk": "redis",
        "brew": "redis",
    },
    debian_service="redis-server",
)
CHROMIUM = Program(
    "Chromium",
    lambda: shutil.which("chromium"),
    dict.fromkeys(("apt-get", "dnf", "pacman", "apk"), "chromium"),
)
PGBOUNCER = Program(
    "PgBouncer",
    lambda: daemon("pgbouncer"),
    dict.fromkeys(INSTALL_COMMANDS, "pgbouncer"),
    "pgbouncer",
)
WRK = Program("wrk", lambda: shutil.which("wrk"), dict.fromkeys(("apt-get", "brew"), "wrk"))
VENV = Program(
    "Python's venv module",
    lambda: importlib.util.find_spec("ensurepip"),
    {"apt-get": f"python{sys.version_info.major}.{sys.version_info.minor}-venv"},
)


def embedded() -> list[Program]:
    """The servers that no URL in the environment replaces."""
    servers = {"DATABASE_URL": POSTGRES, "REDIS_URL": REDIS}
    return [program for variable, program in servers.items() if not os.environ.get(variable)]


def require(*wanted: Program) -> None:
    """Install those that are missing, or raise StackError with the command that would."""
    if missing := [program for program in wanted if not program.find()]:
        install(missing)


def offer(*wanted: Program) -> None:
    """Like `require`, for programs that the caller can do without."""
    try:
        require(*wanted)
    except StackError as error:
        say(str(error))


def install(missing: Sequence[Program]) -> None:
    names = ", ".join(program.name for program in missing)
    manager = next(filter(shutil.which, INSTALL_COMMANDS), "")
    if not all(manager in program.packages for program in missing):
        raise StackError(f"Install {names} with your system's package manager, then try again.")

    command = " ".join([INSTALL_COMMANDS[manager], *(each.packages[manager] for each in missing)])
    sudo = [] if os.geteuid() == 0 or manager == "brew" else ["sudo"]
    script = by_hand = command
    if manager == "apt-get":
        services = shlex.join(each.debian_service for each in missing if each.debian_service)
        script = APT_WITHOUT_SERVICES.format(install=command, services=services)
        by_hand = f"apt-get update && {command}"
        if services:
            by_hand += f"\n    systemctl disable --now {services}  # Tallyfeed runs its own"
    advice = f"Could not install {names}. Run this as root, then try again:\n\n    {by_hand}\n"

    if sudo and not shutil.which("sudo"):
        raise StackError(advice)
    say(f"Installing {names}{' through sudo' if sudo else ''}: {command}")
    if sudo and not sys.stdin.isatty():
        sudo.append("--non-interactive")
    if subprocess.call([*sudo, "sh", "-c", script], stdout=sys.stderr):
        raise StackError(advice)
