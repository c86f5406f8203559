"""What `./run` does before the requirements can be imported."""

import fcntl
import os
import subprocess
import sys

from config.stack import StackError, programs, requirements, say
from config.stack.paths import ROOT

VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
TOOLS = {
    "test": [programs.CHROMIUM],
    "bench": [programs.WRK],
    "drill": [programs.WRK, programs.PGBOUNCER],
}


def main(arguments: list[str]) -> None:
    command = arguments[0] if arguments else ""
    developing = command in TOOLS
    servers = [programs.POSTGRES, programs.REDIS] if developing else []
    if command == "up":
        servers = programs.embedded()
    try:
        with (ROOT / "run").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (PYTHON.exists() and (VENV / "bin" / "pip").exists()):
                # In one call, so that a user without sudo gets one command for an administrator.
                programs.require(programs.VENV, *servers)
                make_environment()
            install("requirements.txt")
            if developing:
                install("requirements-dev.txt")
                programs.require(*servers)
                programs.offer(*TOOLS[command])
    except StackError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    os.execv(PYTHON, [str(PYTHON), str(ROOT / "manage.py"), *arguments])


def make_environment() -> None:
    say("Making the virtual environment in .venv")
    for record in VENV.glob("installed-*"):
        record.unlink()
    if subprocess.call([sys.executable, "-m", "venv", VENV.resolve()], stdout=sys.stderr):
        raise StackError(f"Could not make a virtual environment in {VENV}.")


def install(name: str) -> None:
    """Install a requirements file, unless it is unchanged since it was last installed."""
    wanted = (ROOT / name).read_bytes()
    record = VENV / f"installed-{name}"
    if record.exists() and record.read_bytes() == wanted:
        return
    say(f"Installing {name}")
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, *requirements.installable(ROOT / name)], cwd=ROOT, stdout=sys.stderr):
        raise StackError(f"Could not install {name}: pip's reason is above.")
    record.write_bytes(wanted)
