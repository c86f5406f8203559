"""Making an upload fit to show. `encoder` does the work, in a process of its own."""

import json
import logging
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.core.files import File

MAX_BYTES = 15 * 2**20
# The encoder limits its own processor time. This is for a machine that gives it none.
WAIT_SECONDS = 55
# With -P, this folder's modules cannot shadow those that the encoder imports.
ENCODER = [sys.executable, "-P", str(Path(__file__).with_name("encoder.py"))]

logger = logging.getLogger(__name__)


class Cleaned(NamedTuple):
    width: int
    height: int
    full: bytes
    thumbnail: bytes


def read(file: File) -> bytes:
    """Raises `ValidationError`, keyed by "file", if the file is empty or too large."""
    if file.size > MAX_BYTES:
        raise ValidationError({"file": f"The file is larger than {MAX_BYTES // 2**20} MB."})
    if not file.size:
        raise ValidationError({"file": "The file is empty."})
    file.seek(0)
    return file.read()


def clean(data: bytes, *, square: bool = False, keep: bool = False) -> Cleaned:
    """Raises `ValidationError`, keyed by "file", or `OSError` if the fault is the machine's.

    With `keep`, a WebP that needs no cleaning, as in an export, is not encoded again.
    """
    options = ["square"] * square + ["keep"] * keep
    try:
        run = subprocess.run(
            [*ENCODER, *options], input=data, capture_output=True, timeout=WAIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError("The image encoder did not finish.") from None
    if run.returncode == -signal.SIGPROF:
        raise ValidationError({"file": "The image is too complex to read."})
    if run.returncode in (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT):
        raise ChildProcessError("The image encoder was stopped.")
    if run.returncode:
        logger.warning("The image encoder ended with %s: %r", run.returncode, run.stderr[-300:])
        raise ValidationError({"file": "The image could not be read."})
    line, _, files = run.stdout.partition(b"\n")
    answer = json.loads(line)
    if "error" in answer:
        raise ValidationError({"file": answer["error"]})
    split = answer["split"]
    return Cleaned(answer["width"], answer["height"], files[:split], files[split:])
