"""The entry point behind `manage.py`, `./run` and the installed `tallyfeed` script."""

import os
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from config import environment
from config.stack import StackError, paths, roles, up, web

OWN_COMMANDS = f"""\
Tallyfeed's own commands (docs/operations.md):
    up        {up.HELP}
    web       {web.HELP}
    test      Run the tests, on a Postgres and a Redis of their own. Takes pytest's arguments.
    bench     Run the benchmarks (docs/performance.md).
    drill     Run the long fault drill (docs/faults.md).
    version   Print Tallyfeed's version.

Before a command, `--env-file FILE` reads settings from a file such as /etc/tallyfeed.env.
"""
DEVELOPERS_MODULES = {"test": "pytest", "bench": "tests.bench", "drill": "tests.faults"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    try:
        match sys.argv[1:]:
            case ["--env-file", file, *arguments]:
                os.environ.update(environment.from_file(Path(file)))
                sys.argv[1:] = arguments
                main()
            case ["version" | "--version"]:
                print(version())
            case ["up", *arguments]:
                up.main(arguments)
            case ["web", *arguments]:
                web.main(arguments)
            case [name, *arguments] if name in DEVELOPERS_MODULES:
                develop(DEVELOPERS_MODULES[name], arguments)
            case ["help", name] if name in ("up", "web", *DEVELOPERS_MODULES):
                sys.argv[1:] = [name, "--help"]
                main()
            case arguments:
                if arguments in ([], ["help"], ["--help"], ["-h"]):
                    print(OWN_COMMANDS, end="")
                # Imported here because `up` and `web` stay resident, and need no Django.
                from config import management

                management.execute([roles.as_typed(), *arguments])
    except StackError as error:
        sys.exit(str(error))


def version() -> str:
    if paths.IN_CHECKOUT:
        return tomllib.loads((paths.ROOT / "pyproject.toml").read_text())["project"]["version"]
    return metadata.version("tallyfeed")


def develop(module: str, arguments: list[str]) -> None:
    if not paths.IN_CHECKOUT:
        raise StackError("Tests and benchmarks are not installed. Use ./run in a checkout.")
    os.chdir(paths.ROOT)
    os.execv(sys.executable, [sys.executable, "-m", module, *arguments])
