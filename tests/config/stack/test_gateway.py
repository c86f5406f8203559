"""A real web server behind a real HAProxy, with an application that shows what it was given."""

import json
import socket
import sys
from contextlib import contextmanager
from http.client import HTTPResponse

import pytest

from config.stack import paths
from config.stack.process import Process, accepts_connections
from tests import programs
from tests.stack import free_port, wait_for

HAPROXY = programs.HAPROXY.find()
CONFIGURATION = """
defaults
    mode http
    timeout connect 5s
    timeout client 30s
    timeout server 30s
listen site
    bind 127.0.0.1:{port}
    option forwardfor
    http-request set-header X-Forwarded-Proto http
    server web 127.0.0.1:{upstream}
"""
ECHO = """
import json

def application(environ, start_response):
    shown = {key: value for key, value in environ.items() if key.isupper()}
    shown["body"] = environ["wsgi.input"].read(10**6).decode()
    start_response("200 OK", [])
    return [json.dumps(shown).encode()]
"""


@contextmanager
def web_server(folder, *, proxies):
    port = free_port()
    (folder / "echo.py").write_text(ECHO)
    script = "from config.stack import web; "
    script += f"web.serve(host='127.0.0.1', port={port}, application='echo:application')"
    env = {
        "PYTHONPATH": f"{paths.ROOT}:{folder}",
        "TALLYFEED_DATA_DIR": str(folder),
        "TALLYFEED_TRUSTED_PROXIES": str(proxies),
        "TALLYFEED_WEB_WORKERS": "1",
    }
    with Process("web", [sys.executable, "-c", script], env=env):
        wait_for(lambda: accepts_connections(("127.0.0.1", port)))
        yield port


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    with web_server(tmp_path_factory.mktemp("proxied"), proxies=1) as port:
        yield port


@pytest.fixture(scope="module")
def direct(tmp_path_factory):
    with web_server(tmp_path_factory.mktemp("direct"), proxies=0) as port:
        yield port


@pytest.fixture(scope="module")
def haproxy(proxied, tmp_path_factory):
    if not HAPROXY:
        pytest.skip("HAProxy is not installed")
    port, file = free_port(), tmp_path_factory.mktemp("haproxy") / "haproxy.cfg"
    file.write_text(CONFIGURATION.format(port=port, upstream=proxied))
    with Process("haproxy", [HAPROXY, "-db", "-f", str(file)]):
        wait_for(lambda: accepts_connections(("127.0.0.1", port)))
        yield port


def send(port, *headers, target="/", body=""):
    client = socket.create_connection(("127.0.0.1", port), 30, ("127.0.0.21", 0))
    lines = [f"POST {target} HTTP/1.1", "Host: site", *headers, f"Content-Length: {len(body)}"]
    client.sendall("\r\n".join([*lines, "", body]).encode())
    return client


def answer(client):
    with client, HTTPResponse(client) as response:
        response.begin()
        assert response.status == 200
        return json.load(response)


@pytest.mark.parametrize(
    "headers",
    [
        ["X_Forwarded_For: 198.51.100.1", "X_Forwarded_Proto: https"],
        ["X-Forwarded-For: 198.51.100.1", "X_Forwarded_For: 198.51.100.2"],
        ["X-Forwarded-For: 198.51.100.1", "x-forwarded_for: 198.51.100.2"],
        ["X-Forwarded-For: 198.51.100.1", "X-Forwarded-For: é", "X_Forwarded-Proto: https"],
    ],
)
def test_a_client_cannot_replace_what_the_proxy_says_of_it(haproxy, headers):
    seen = answer(send(haproxy, *headers))
    assert seen["HTTP_X_FORWARDED_FOR"].split(",")[-1] == "127.0.0.21"
    assert seen["HTTP_X_FORWARDED_PROTO"] == "http"


def test_a_client_that_spoils_the_header_that_nginx_appends_to_is_refused(
    proxied, client, settings
):
    settings.TRUSTED_PROXIES = 1
    seen = answer(send(proxied, "X-Forwarded-For: é, 192.0.2.1"))
    response = client.get("/api/v1/posts/", HTTP_X_FORWARDED_FOR=seen["HTTP_X_FORWARDED_FOR"])
    assert response.status_code == 400
    assert "X-Forwarded-For" in response.json()["error"]["message"]


def test_an_application_is_given_the_same_request_with_or_without_a_proxy(direct, proxied):
    headers = ["Cookie: a=1", "Cookie: b=2", "Accept: a", "Accept: b", "Content-Type: text/plain"]
    options = {"target": "/caf%C3%A9/%2541?q=%ff&é", "body": "0123456789" * 30_000}
    usual, seen = (answer(send(port, *headers, **options)) for port in (direct, proxied))
    for own in ("GATEWAY_INTERFACE", "SERVER_SOFTWARE"):
        del usual[own]
    assert seen == usual | {"SERVER_PORT": str(proxied)}
