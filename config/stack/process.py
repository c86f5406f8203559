"""A child process that cannot outlive the process that started it."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from config.stack import StackError

# Waits on a pipe whose other end only the parent holds, so it wakes however the parent ends,
# even by SIGKILL. Then it does what `Process.stop` would have done.
WATCHDOG = """
read -r _
kill -s CONT -- "-$1"; kill -s "$2" "$1"
tenths=$(($3 * 10))
while [ $((tenths -= 1)) -gt 0 ] && kill -0 "$1"; do sleep 0.1; done
kill -s KILL -- "-$1"
"""


class Process:
    """Start and stop it by hand, or use it in a `with` block. It can be started again."""

    stop_signal = signal.SIGTERM
    stop_seconds = 10
    log = "above"

    def __init__(
        self, name: str, command: Sequence[str] = (), *, env: Mapping[str, str] | None = None
    ) -> None:
        self.name = name
        self.command = list(command)
        self.env = env
        # Open files, such as a lock, that stay open until the process has gone.
        self.holds: Sequence[int] = ()
        self._child: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
            self.wait_until_ready()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        assert self._child, f"{self.name} has not been started"
        return self._child.pid

    @property
    def exit_status(self) -> int | None:
        return self._child.poll() if self._child else None

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self) -> None:
        self.spawn(self.command)

    def spawn(self, command: Sequence[str], **options: Any) -> None:
        self.stop()
        # A session of its own keeps Ctrl-C from reaching it directly, and makes its
        # descendants one group that can be killed together.
        self._child = subprocess.Popen(
            command, env=self.env, stdin=subprocess.DEVNULL, start_new_session=True, **options
        )
        args = [str(self.pid), self.stop_signal.name.removeprefix("SIG"), str(self.stop_seconds)]
        self._watchdog = subprocess.Popen(
            ["sh", "-c", WATCHDOG, "watchdog", *args],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            pass_fds=self.holds,
        )

    def is_ready(self) -> bool:
        return True

    def wait_until_ready(self, seconds: float = 600) -> None:
        deadline = time.monotonic() + seconds
        while not self.is_ready():
            if not self.running:
                raise StackError(f"Could not start {self.name}: its reason is {self.log}.")
            if time.monotonic() > deadline:
                raise StackError(f"{self.name} was not ready after {seconds:.0f} s.")
            time.sleep(0.02)

    def ask_to_stop(self) -> None:
        if self.running:
            os.killpg(self.pid, signal.SIGCONT)
            os.kill(self.pid, self.stop_signal)

    def stop(self) -> None:
        """Return once the process and its group have gone: asked first, then killed."""
        self.ask_to_stop()
        self.reap()

    def reap(self) -> None:
        """The second half of `stop`, for a caller that has asked several processes at once."""
        if self._child:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(self.stop_seconds)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            self._child.wait()
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
        self._child = self._watchdog = None


def accepts_connections(address: str | tuple[str, int]) -> bool:
    """Whether something listens at a Unix socket's path, or at a (host, port)."""
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
        probe.settimeout(1)
        return probe.connect_ex(address) == 0
