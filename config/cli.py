"""The entry point behind `manage.py`, `./run` and the installed `tallyfeed` script."""

import os
import sys

from config.stack import StackError, paths, up


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    try:
        match sys.argv[1:]:
            case ["up", *arguments]:
                up.main(arguments)
            case ["test", *arguments]:
                test(arguments)
            case _:
                manage()
    except StackError as error:
        sys.exit(str(error))


def test(arguments: list[str]) -> None:
    if not paths.IN_CHECKOUT:
        raise StackError("The tests are not installed. Run `./run test` in a checkout.")
    os.chdir(paths.ROOT)
    os.execv(sys.executable, [sys.executable, "-m", "pytest", *arguments])


def manage() -> None:
    # Imported here because `up` stays resident, and is a fifth of the size without Django.
    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)
