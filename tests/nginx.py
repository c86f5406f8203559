"""deploy/nginx.conf, run as it is but for ports and paths."""

import socket
import ssl
import subprocess
from http.client import HTTPSConnection

from config.stack import paths
from config.stack.process import Process, accepts_connections
from tests import programs
from tests.stack import Response, free_port

HOST = "feed.example.org"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


class Nginx(Process):
    """`settings` go before the example, where a system's own nginx.conf has its own."""

    def __init__(self, folder, upstream_port, settings=""):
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
            "/var/lib/nginx": str(folder),
        }.items():
            example = example.replace(old, new)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        main = "daemon off; master_process off; pid nginx.pid; events {}"
        (folder / "nginx.conf").write_text(f"{main} http {{ {scratch}{settings}\n{example} }}")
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
