"""Programs without which some tests are skipped. `python3 -m tests.programs` installs them."""

import shutil

from config.stack.programs import INSTALL_COMMANDS, PGBOUNCER, Program, daemon, require

NGINX = Program("nginx", lambda: daemon("nginx"), dict.fromkeys(INSTALL_COMMANDS, "nginx"), "nginx")
HAPROXY = Program(
    "HAProxy", lambda: daemon("haproxy"), dict.fromkeys(INSTALL_COMMANDS, "haproxy"), "haproxy"
)
FAKETIME = Program(
    "libfaketime",
    lambda: shutil.which("faketime"),
    dict.fromkeys(INSTALL_COMMANDS, "libfaketime") | {"apt-get": "faketime"},
)

if __name__ == "__main__":
    require(NGINX, PGBOUNCER, HAPROXY, FAKETIME)
