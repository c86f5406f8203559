"""A large download from the real web server, whose two interfaces stream in different ways."""

import os
import re
import shutil
import sys
import zipfile
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from django.db import connection

from config.stack import paths
from config.stack.process import Process, accepts_connections
from feed.images import files
from feed.images.models import Image
from tests import factories
from tests.feed.moderation.staff import signed_in
from tests.processes import descendants, proc
from tests.stack import free_port, request, wait_for

MEGABYTES = 150
TOKEN = "a" * 32


@pytest.fixture
def heavy(transactional_db, tmp_path):
    """A member whose images are all one file, to spare the disk."""
    user, original = factories.user(), tmp_path / "original"
    original.write_bytes(os.urandom(1_000_000))
    rows = [Image(owner=user, width=1, height=1) for _ in range(MEGABYTES)]
    for image in Image.objects.bulk_create(rows):
        file = tmp_path / "images" / files.name(image.stem)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.hardlink_to(original)
    return user


@pytest.fixture(params=[0, 1], ids=["direct", "proxied"])
def port(request, heavy, tmp_path, settings):
    port, database = free_port(), urlsplit(os.environ["DATABASE_URL"])
    env = os.environ | {
        "DATABASE_URL": database._replace(path=f"/{connection.settings_dict['NAME']}").geturl(),
        "TALLYFEED_DATA_DIR": str(tmp_path),
        "TALLYFEED_RATE_LIMIT_SCALE": "1000",
        "TALLYFEED_SECRET_KEY": settings.SECRET_KEY,
        "TALLYFEED_TRUSTED_PROXIES": str(request.param),
        "TALLYFEED_WEB_WORKERS": "1",
    }
    command = [sys.executable, str(paths.ROOT / "manage.py"), "web", "--port", str(port)]
    with Process("web", command, env=env):
        wait_for(lambda: accepts_connections(("127.0.0.1", port)))
        yield port


def peak_megabytes(port):
    """Of the web server's processes together."""
    started = descendants(os.getpid())
    server = next(pid for pid in started if f"--port\0{port}" in proc(pid, "cmdline"))
    statuses = "".join(proc(pid, "status") for pid in [server, *descendants(server)])
    peaks = re.findall(r"VmHWM:\s+(\d+)", statuses)
    assert peaks
    return sum(map(int, peaks)) // 1024


def test_a_stalled_reader_costs_one_thread_and_little_memory(port, heavy, tmp_path):
    forwarded = {"X-Forwarded-For": "127.0.0.1"}
    cookies = f"sessionid={signed_in(heavy).cookies['sessionid'].value}; csrftoken={TOKEN}"
    headers = forwarded | {"Cookie": cookies, "X-CSRFToken": TOKEN}

    def start():
        client = HTTPConnection("127.0.0.1", port, timeout=30)
        client.request("POST", "/settings/download/", headers=headers | {"Connection": "close"})
        return client.getresponse()

    assert request(port, "GET", "/", headers=forwarded).status == 200
    before = peak_megabytes(port)
    with closing(start()) as stalled:
        assert stalled.status == 200
        with closing(start()) as second:
            assert second.status == 503
        assert request(port, "GET", "/", headers=forwarded).status == 200

    whole = wait_for(lambda: (response := start()).status == 200 and response)
    with whole, (tmp_path / "data.zip").open("wb") as file:
        shutil.copyfileobj(whole, file)
    with zipfile.ZipFile(tmp_path / "data.zip") as archive:
        assert sum(name.startswith("images/") for name in archive.namelist()) == MEGABYTES
    (tmp_path / "data.zip").unlink()
    assert peak_megabytes(port) - before < MEGABYTES * 2 / 3
