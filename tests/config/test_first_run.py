"""`up --demo` as a newcomer meets it. CI also runs this against the installed wheel."""

import gzip
import os
import re

import pytest

from tests.stack import Stack


@pytest.fixture(scope="module")
def site():
    installed = os.environ.get("TALLYFEED_TEST_INSTALLED")
    with Stack(demo=True, entry=installed and [installed]) as site:
        yield site


@pytest.mark.parametrize("path", ["/", "/trending/", "/admin/login/", "/api/docs/"])
def test_pages_come_with_their_styles_and_scripts(site, path):
    page = site.request("GET", path)
    assert page.status == 200
    assets = re.findall(r'(?:href|src)="(/static/[^"#]+)', page.body.decode())
    assert any(asset.endswith(".css") for asset in assets)
    for asset in assets:
        served = site.request("GET", asset)
        assert served.status == 200, asset
        assert "immutable" in served.headers["Cache-Control"], asset


def test_a_style_sheet_is_compressed_and_its_plain_name_is_never_kept_stale(site):
    page = site.request("GET", "/admin/login/").body.decode()
    (hashed,) = re.findall(r"/static/admin/css/base\.\w{12}\.css", page)
    packed = site.request("GET", hashed, headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed.body) == site.request("GET", hashed).body
    plain = site.request("GET", "/static/admin/css/base.css")
    assert "max-age=0" in plain.headers["Cache-Control"]


def test_a_like_is_counted(site):
    token = site.manage("token", "newcomer", "--create").strip()
    post = site.request("GET", "/api/v1/posts/").json()["results"][0]
    path = f"/api/v1/posts/{post['id']}/"
    before = site.request("GET", path).json()["like_count"]
    assert site.request("POST", f"{path}like/", token=token).json()["changed"]
    assert site.request("GET", path).json()["like_count"] == before + 1
    assert "Traceback" not in site.output
