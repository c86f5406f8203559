"""The machine's processes, any of which may end between being listed and being looked at."""

import os
from contextlib import suppress
from pathlib import Path


def proc(pid, name):
    """The text of a process's file in /proc, which is empty once the process has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def stat(pid):
    """The fields of a process's `stat` that follow its name, from its state on."""
    return proc(pid, "stat").rpartition(")")[2].split()


def process_table():
    """{pid: parent's pid} of every live process."""
    # Not a glob, which looks at each match and raises if its process ends just then.
    pids = [int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit()]
    return {pid: int(fields[1]) for pid in pids if (fields := stat(pid)) and fields[0] != "Z"}


def descendants(pid):
    table = process_table()
    found = [pid]
    for ancestor in found:
        found += [child for child, parent in table.items() if parent == ancestor]
    return found[1:]


def signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
