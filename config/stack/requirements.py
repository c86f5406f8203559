"""The requirements that this machine can install, for `./run` and for the wheel's build."""

import platform
import re
import sys
from pathlib import Path


def installable(file: Path) -> list[str]:
    """A requirements file's lines, less onnxruntime where it has no build."""
    lines = [line for line in file.read_text().splitlines() if line and not line.startswith("#")]
    return [line for line in lines if not line.startswith("onnxruntime") or onnxruntime_is_built()]


def onnxruntime_is_built() -> bool:
    """The conditions that a requirement's marker cannot express, such as Alpine's C library."""
    if sys.platform == "darwin":
        return _numbers(platform.mac_ver()[0]) >= [14]
    library, version = platform.libc_ver()
    return (
        library == "glibc"
        and _numbers(version) >= [2, 28]
        and platform.machine() in ("x86_64", "aarch64")
    )


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
