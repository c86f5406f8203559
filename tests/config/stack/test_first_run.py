"""`up --demo` as a newcomer meets it. CI also runs this against the installed wheel."""

import gzip
import os
import re
import tomllib
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from config.stack import paths
from tests.stack import Stack


@pytest.fixture(scope="module")
def site():
    installed = os.environ.get("TALLYFEED_TEST_INSTALLED")
    with Stack(demo=True, entry=installed and [installed]) as site:
        yield site


@pytest.fixture(scope="module")
def signed_in(site):
    """The headers of the sign-in that `--demo` printed, with its account made an administrator."""
    name, password = re.search(r"Sign in as (\S+) with the password (\S+)", site.output).groups()
    with site.connect() as database:
        promote = "UPDATE feed_user SET is_staff = true, is_superuser = true WHERE username = %s"
        database.execute(promote, [name])
    jar = CookieJar()
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(jar))
    browser.open(f"{site.url}/login/").close()
    (csrf,) = jar
    form = {"username": name, "password": password, "csrfmiddlewaretoken": csrf.value}
    browser.open(f"{site.url}/login/", urlencode(form).encode()).close()
    return {"Cookie": "; ".join(f"{cookie.name}={cookie.value}" for cookie in jar)}


@pytest.mark.parametrize("path", ["/", "/trending/", "/admin/", "/api/docs/"])
def test_pages_come_with_their_styles_and_scripts(site, signed_in, path):
    page = site.request("GET", path, headers=signed_in)
    assert page.status == 200
    assets = re.findall(r'(?:href|src)="(/static/[^"#]+)', page.body.decode())
    assert any(asset.endswith(".css") for asset in assets)
    for asset in assets:
        served = site.request("GET", asset)
        assert served.status == 200, asset
        assert "immutable" in served.headers["Cache-Control"], asset


def test_a_style_sheet_is_compressed_and_its_plain_name_is_never_kept_stale(site, signed_in):
    page = site.request("GET", "/admin/", headers=signed_in).body.decode()
    (hashed,) = re.findall(r"/static/admin/css/base\.\w{12}\.css", page)
    packed = site.request("GET", hashed, headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed.body) == site.request("GET", hashed).body
    plain = site.request("GET", "/static/admin/css/base.css")
    assert "max-age=0" in plain.headers["Cache-Control"]


@pytest.mark.parametrize("spelling", ["version", "--version"])
def test_the_version_is_tallyfeeds_own(site, spelling):
    project = tomllib.loads((paths.ROOT / "pyproject.toml").read_text())["project"]
    assert site.manage(spelling) == f"{project['version']}\n"


def test_a_like_is_counted(site):
    token = site.manage("token", "newcomer", "--create").strip()
    post = site.request("GET", "/api/v1/posts/").json()["results"][0]
    path = f"/api/v1/posts/{post['id']}/"
    before = site.request("GET", path).json()["like_count"]
    assert site.request("POST", f"{path}like/", token=token).json()["changed"]
    assert site.request("GET", path).json()["like_count"] == before + 1
    assert "Traceback" not in site.output


def test_a_client_cannot_choose_how_its_request_is_decoded(site):
    answer = site.request("GET", "/?a=1", headers={"Content-Type": "text/plain; charset=hex"})
    assert answer.status == 200
