"""deploy/nginx.conf and deploy/tallyfeed.env, run as they are but for ports and paths."""

import json
import re
import socket
import ssl
import subprocess
from http.client import HTTPSConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode

import pytest

from config.stack import paths, programs
from config.stack.process import Process, accepts_connections
from tests.smtp import MailServer
from tests.stack import Response, Stack, free_port, request, wait_for

pytestmark = pytest.mark.skipif(not programs.NGINX.find(), reason="nginx is not installed")

HOST = "feed.example.org"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
METRICS = {"Authorization": "Bearer metrics-sesame"}


@pytest.fixture(scope="module")
def mail(tmp_path_factory):
    with MailServer(tmp_path_factory.mktemp("mail"), "smtp+tls") as server:
        yield server


@pytest.fixture(scope="module")
def site(mail):
    example = (paths.ROOT / "deploy/tallyfeed.env").read_text()
    env = dict(re.findall(r"^(TALLYFEED_(?!DATA_DIR)\w+)=(.*)", example, re.MULTILINE))
    env |= {"TALLYFEED_METRICS_TOKEN": "metrics-sesame", "TALLYFEED_WEB_WORKERS": "2"}
    env |= {"TALLYFEED_EMAIL_URL": mail.url, "SSL_CERT_FILE": str(mail.certificate)}
    with Stack(env=env) as site:
        yield site


class Nginx(Process):
    def __init__(self, folder, upstream_port):
        self.folder, self.http, self.https = folder, free_port(), free_port()
        certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
        certificate += f" -keyout privkey.pem -out fullchain.pem -subj /CN={HOST}"
        subprocess.run(certificate.split(), cwd=folder, check=True, capture_output=True)
        example = (paths.ROOT / "deploy/nginx.conf").read_text()
        for old, new in {
            ":8000": f":{upstream_port}",
            "listen 80": f"listen 127.0.0.1:{self.http}",
            "listen 443": f"listen 127.0.0.1:{self.https}",
            f"/etc/letsencrypt/live/{HOST}": str(folder),
            "/var/log/nginx": str(folder),
        }.items():
            example = example.replace(old, new)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        main = "daemon off; master_process off; pid nginx.pid; events {}"
        (folder / "nginx.conf").write_text(f"{main} http {{ {scratch}\n{example} }}")
        options = ["-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
        super().__init__("nginx", [programs.NGINX.find(), *options])

    def is_ready(self):
        return accepts_connections(("127.0.0.1", self.https))

    def connect(self, source="127.0.0.1"):
        plain = socket.create_connection(("127.0.0.1", self.https), 30, (source, 0))
        trust = ssl.create_default_context(cafile=self.folder / "fullchain.pem")
        return trust.wrap_socket(plain, server_hostname=HOST)

    def request(self, method, path, body=None, *, source="127.0.0.1", headers=None):
        client = HTTPSConnection(HOST)
        with self.connect(source) as client.sock:
            usual = {"User-Agent": BROWSER, "Content-Type": "application/json"}
            client.request(method, path, body, usual | (headers or {}))
            response = client.getresponse()
            return Response(response.status, response.headers, response.read())


@pytest.fixture(scope="module")
def nginx(site, tmp_path_factory):
    with Nginx(tmp_path_factory.mktemp("nginx"), site.port) as nginx:
        yield nginx


def test_the_site_is_served_only_over_https_and_by_its_own_name(site, nginx):
    redirect = request(nginx.http, "GET", "/trending/", headers={"Host": HOST})
    assert redirect.headers["Location"] == f"https://{HOST}/trending/"
    page = nginx.request("GET", "/login/")
    assert page.status == 200
    assert page.headers["Strict-Transport-Security"] == "max-age=31536000"
    assert "Secure" in page.headers["Set-Cookie"]
    assert nginx.request("GET", "/", headers={"Host": "other.example"}).status == 400
    wait_for(lambda: site.request("GET", "/healthz").json()["status"] == "ok")


def test_readers_behind_the_proxy_are_told_apart_and_none_is_logged(site, nginx):
    token = site.manage("token", "ada", "--create").strip()
    author = {"Authorization": f"Bearer {token}"}
    post = nginx.request("POST", "/api/v1/posts/", '{"body": "Hi"}', headers=author).json()["id"]
    for turn, source in enumerate(["127.0.0.21", "127.0.0.22", "127.0.0.23"] * 2):
        forged = {"X-Forwarded-For": f"198.51.100.{turn}"}
        body = json.dumps({"posts": [post]})
        nginx.request("POST", "/api/v1/views/", body, source=source, headers=forged)
    assert nginx.request("GET", f"/api/v1/posts/{post}/").json()["view_count"] == 3

    figures = site.request("GET", "/metrics", headers=METRICS).body.decode()
    assert 'tallyfeed_events_total{type="view"} 3.0' in figures
    assert 'tallyfeed_views_dropped_total{reason="repeat"} 3.0' in figures
    assert "tallyfeed_request_seconds_bucket" in figures

    logs = site.output + "".join(log.read_text() for log in nginx.folder.glob("*.log"))
    assert " POST 201 " in logs
    assert not any(secret in logs for secret in (token, "127.0.0.21", "198.51.100."))


def test_a_reset_link_arrives_by_mail_and_works_behind_the_proxy(site, nginx, mail):
    token = site.manage("token", "grace", "--create").strip()
    with site.connect() as database:
        database.execute("UPDATE feed_user SET email = 'g@example.org' WHERE username = 'grace'")
    jar = SimpleCookie()

    def browse(path, **form):
        headers = {"Cookie": "; ".join(f"{name}={each.value}" for name, each in jar.items())}
        if form:
            form["csrfmiddlewaretoken"] = jar["csrftoken"].value
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            headers["Origin"] = f"https://{HOST}"
        answer = nginx.request("POST" if form else "GET", path, urlencode(form), headers=headers)
        for cookie in answer.headers.get_all("Set-Cookie", []):
            jar.load(cookie)
        return answer

    browse("/reset/")
    assert browse("/reset/", email="g@example.org").status == 302
    [message] = wait_for(lambda: mail.messages, what="the mail")
    assert message["From"] == f"noreply@{HOST}"
    [link] = re.findall(rf"https://{HOST}(/reset/\S+)", message.get_content())
    form = browse(link).headers["Location"]
    password = "a long new password"
    assert browse(form, new_password1=password, new_password2=password).status == 302
    assert browse("/settings/").status == 200
    old = {"Authorization": f"Bearer {token}"}
    assert nginx.request("GET", "/api/v1/liked/", headers=old).status == 401
    assert link not in site.output + "".join(log.read_text() for log in nginx.folder.glob("*.log"))


def test_clients_that_stall_hold_up_nobody(nginx):
    head = f"POST /api/v1/views/ HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
    stalled = [nginx.connect() for _ in range(24)]
    for client in stalled:
        client.sendall(f"{head}Content-Length: 100\r\n\r\n{{".encode())
    assert nginx.request("GET", "/").status == 200
    for client in stalled:
        client.close()
