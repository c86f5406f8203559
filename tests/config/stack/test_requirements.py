import platform
import sys

import pytest
from packaging.requirements import Requirement

from config.stack import paths, requirements


@pytest.mark.parametrize(
    ("python", "system", "release", "machine", "has_onnxruntime"),
    [
        ("3.11", "linux", "glibc 2.36", "aarch64", True),
        ("3.14", "linux", "glibc 2.41", "x86_64", True),
        ("3.15", "linux", "glibc 2.41", "x86_64", False),
        ("3.12", "linux", "musl 1.2.5", "x86_64", False),
        ("3.12", "linux", " ", "x86_64", False),  # Alpine, as Python before 3.14 sees it.
        ("3.12", "linux", "glibc 2.36", "ppc64le", False),
        ("3.13", "darwin", "15.1", "arm64", True),
        ("3.13", "darwin", "13.6", "arm64", False),
        ("3.13", "darwin", "15.1", "x86_64", False),
    ],
)
def test_onnxruntime_is_required_only_where_it_has_a_build(
    monkeypatch, python, system, release, machine, has_onnxruntime
):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "libc_ver", lambda: release.split(" "))
    monkeypatch.setattr(platform, "mac_ver", lambda: (release,))
    there = {"python_version": python, "sys_platform": system, "platform_machine": machine}
    wanted = map(Requirement, requirements.installable(paths.ROOT / "requirements.txt"))
    names = [each.name for each in wanted if not each.marker or each.marker.evaluate(there)]
    assert ("onnxruntime" in names) == has_onnxruntime
    assert names.count("numpy") == names.count("argon2-cffi-bindings") == 1
