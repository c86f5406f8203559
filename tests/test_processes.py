import os
import subprocess

from tests.processes import descendants, proc, stat


def test_a_process_that_has_gone_has_no_files_and_is_not_listed():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        assert child.pid in descendants(os.getpid())
        assert int(stat(child.pid)[1]) == os.getpid()
    assert proc(child.pid, "cmdline") == ""
    assert child.pid not in descendants(os.getpid())


def test_a_process_may_go_while_its_file_is_being_opened():
    """A handle keeps the process's folder found, and Linux then says "No such process"."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        folder = os.open(f"/proc/{child.pid}", os.O_RDONLY)
    try:
        assert stat(f"self/fd/{folder}") == []
    finally:
        os.close(folder)
