"""Large bodies through deploy/nginx.conf and the real web server."""

import pytest
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from feed.images.cleaning import MAX_BYTES
from tests import pictures, programs
from tests.nginx import HOST, Nginx
from tests.stack import Stack, wait_for

pytestmark = pytest.mark.skipif(not programs.NGINX.find(), reason="nginx is not installed")

CSRF = "a" * 32
SIGN_IN = """
from django.test import Client
client = Client()
client.force_login(User.objects.get())
print(client.session.session_key)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    env = {"TALLYFEED_URL": f"https://{HOST}", "TALLYFEED_TRUSTED_PROXIES": "1"}
    with (
        Stack(env=env | {"TALLYFEED_WEB_WORKERS": "1"}) as site,
        Nginx(tmp_path_factory.mktemp("nginx"), site.port) as site.nginx,
    ):
        site.token = site.manage("token", "ada", "--create").strip()
        site.session = site.manage("shell", "-v1", "-c", SIGN_IN).split()[-1]
        yield site


def send(site, path, form, *, session=""):
    headers = {
        "Content-Type": MULTIPART_CONTENT,
        "Cookie": f"csrftoken={CSRF}; sessionid={session}",
        "Origin": f"https://{HOST}",
    }
    body = encode_multipart(BOUNDARY, {"csrfmiddlewaretoken": CSRF} | form)
    return site.nginx.request("POST", path, body, headers=headers)


def photo(size=MAX_BYTES):
    return pictures.upload(pictures.photo().ljust(size, b"\0"))


def test_four_of_the_largest_images_fit_in_a_post_and_leave_the_disk_with_it(site):
    form = {"body": "Four"} | {f"file_{number}": photo() for number in range(1, 5)}
    assert send(site, "/posts/new/", form, session=site.session).status == 302
    [card] = site.nginx.request("GET", "/api/v1/posts/").json()["results"]
    paths = [image["url"].removeprefix(f"https://{HOST}") for image in card["images"]]
    assert [site.nginx.request("GET", path).status for path in paths] == [200] * 4

    author = {"Authorization": f"Bearer {site.token}"}
    site.nginx.request("DELETE", f"/api/v1/posts/{card['id']}/", headers=author)
    assert site.nginx.request("GET", paths[0]).status == 404
    wait_for(lambda: not list((site.data_dir / "images").rglob("*.webp")), what="the sweep")


def test_an_oversized_file_comes_back_as_an_error_beside_the_draft(site):
    form = {"file_1": photo(2 * MAX_BYTES), "body": "My only draft"}
    page = send(site, "/posts/new/", form, session=site.session).body.decode()
    assert "larger than 15 MB" in page
    assert "My only draft" in page


def test_the_api_takes_a_large_file_from_a_member_alone(site):
    assert send(site, "/api/v1/images/", {"file": photo()}).status == 401
    refused = send(site, "/api/v1/images/", {"file": photo(MAX_BYTES + 1)}, session=site.session)
    assert "15 MB" in refused.json()["error"]["message"]
