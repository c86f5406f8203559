"""Uses a whole site, and prints as JSON the names that it looked up and the files it left at home.

Run it in new network and mount namespaces. It brings up loopback, the only interface there, and
makes a stub on it the only resolver.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from tests.stack import Stack, wait_for

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
CONTROL = "control.invalid"
# Libraries send nothing when they see that they run under CI or a test, or are asked not to.
QUIETENING = ("CI", "GITHUB_", "PYTEST_", "ORT_", "HF_", "DO_NOT_TRACK", "XDG_")


def isolate(folder):
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "this needs a network namespace of its own"
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    for name, text in (
        ("resolv.conf", "nameserver 127.0.0.1"),
        ("nsswitch.conf", "hosts: files dns"),
    ):
        (folder / name).write_text(f"{text}\n")
        subprocess.run(["mount", "--bind", folder / name, f"/etc/{name}"], check=True)


def resolve_nothing(server, names):
    while True:
        query, client = server.recvfrom(512)
        labels, rest = [], query[12:]
        while length := rest[0]:
            labels.append(rest[1 : 1 + length].decode())
            rest = rest[1 + length :]
        names.add(".".join(labels))
        server.sendto(query[:2] + b"\x81\x83" + query[4:], client)  # No such name.


def use(site):
    token = site.manage("token", "ada", "--create").strip()
    post = {"body": "My puppy chews every shoe. See https://example.org/shoes"}
    assert site.request("POST", "/api/v1/posts/", post, token=token).status == 201
    search = "/api/v1/search/?q=dog+destroys+footwear"
    wait_for(lambda: b"puppy" in site.request("GET", search, token=token).body, 120)
    assert b"puppy" in site.request("GET", "/search/?q=dog+destroys+footwear").body
    site.manage("shell", "--command", EVERY_JOB)


EVERY_JOB = """
from django.conf import settings
from django.utils.module_loading import import_string
for job in settings.JOB_SECONDS:
    import_string(job)()
"""


def main(folder):
    isolate(folder)
    names = set()
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 53))
    threading.Thread(target=resolve_nothing, args=[server, names], daemon=True).start()
    with suppress(socket.gaierror):
        socket.getaddrinfo(CONTROL, 443)

    home = folder / "home"
    home.mkdir()
    site = Stack(env={"HOME": str(home)})
    site.env = {
        name: value
        for name, value in site.env.items()
        if not name.startswith(QUIETENING) and not name.lower().endswith("_proxy")
    }
    with site:
        use(site)
    own = {socket.gethostname().lower()}
    files = [str(path.relative_to(home)) for path in home.rglob("*") if path.is_file()]
    print(json.dumps({"names": sorted(names - own), "files": files}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
