"""The model's files: where they are, and fetching them from the Hugging Face hub.

The hub's client runs in a process of its own, so that no long-lived one carries its memory.
"""

import contextlib
import fcntl
import functools
import hashlib
import importlib.util
import logging
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

logger = logging.getLogger(__name__)

TOKENIZER = "tokenizer.json"
# In order of preference. The quantized network is a quarter of the size, and faster.
NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx")
# The commit that is downloaded when the setting names none.
REVISIONS = {"Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9"}
# These have no build for some platforms, so they may not be installed.
RUNTIME = ("onnxruntime", "tokenizers")
RETRY_SECONDS = 60
TIMEOUT_SECONDS = 1800

_tried_at: dict[Path, float] = {}


class Files(NamedTuple):
    tokenizer: Path
    network: Path

    def digest(self) -> str:
        digests = []
        for path in self:
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return " ".join(digests)


class DownloadFailed(Exception):
    pass


def missing_packages() -> list[str]:
    """Those that the model needs to run. This imports none of them."""
    return [name for name in RUNTIME if importlib.util.find_spec(name) is None]


def folder() -> Path:
    """The setting is either the absolute path of a folder or a hub `name[@revision]`."""
    name = settings.SEARCH_MODEL
    return Path(name) if _is_local() else settings.MODEL_DIR / name.replace("/", "--")


def files() -> Files | None:
    """None until all are there. The hub's client only gives a file its name once it is whole."""
    place = folder()
    for network in NETWORKS:
        if (place / network).exists() and (place / TOKENIZER).exists():
            return Files(place / TOKENIZER, place / network)
    return None


def is_running() -> bool:
    """Whether any process on this host is downloading the model."""
    try:
        with (folder() / ".lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def start() -> None:
    """Download in the background, unless this process tried a moment ago."""
    now = time.monotonic()
    if now >= _tried_at.get(folder(), now - RETRY_SECONDS) + RETRY_SECONDS and not is_running():
        _tried_at[folder()] = now
        threading.Thread(target=_run_and_log, daemon=True).start()


def run() -> None:
    """Return once the files are there, or raise `DownloadFailed` with the cause."""
    name, place = settings.SEARCH_MODEL, folder()
    if missing := missing_packages():
        raise DownloadFailed(f"Search by meaning needs {' and '.join(missing)} to be installed.")
    if files():
        return
    if _is_local():
        raise DownloadFailed(f"{place} must hold {TOKENIZER} and {' or '.join(NETWORKS)}.")
    try:
        place.mkdir(parents=True, exist_ok=True)
        with (place / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not files():
                command = [sys.executable, "-P", __file__, name, str(place)]
                subprocess.run(
                    command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=True
                )
    except (OSError, subprocess.SubprocessError) as error:
        cause = str(getattr(error, "stdout", None) or error).strip()
        raise DownloadFailed(f"Could not download the model {name}: {cause}") from None


def _is_local() -> bool:
    return Path(settings.SEARCH_MODEL).is_absolute()


def _run_and_log() -> None:
    try:
        run()
    except DownloadFailed as error:
        logger.warning("Search works by words only. %s", error)


def _fetch(model: str, place: str) -> None:
    name, _, revision = model.partition("@")
    # The client asks for the files and nothing else, and writes only inside their folder.
    os.environ.update(
        HF_HOME=f"{place}/.cache/home",
        HF_HUB_DISABLE_TELEMETRY="1",
        HF_HUB_DISABLE_UPDATE_CHECK="1",
        HF_HUB_DISABLE_IMPLICIT_TOKEN="1",
        HF_HUB_DISABLE_XET="1",
    )
    from huggingface_hub import errors, hf_hub_download

    fetch = functools.partial(
        hf_hub_download,
        name,
        revision=revision or REVISIONS.get(name),
        local_dir=place,
        cache_dir=f"{place}/.cache/home/hub",
        # Only a model of the operator's choice can be private.
        token=None if name in REVISIONS else os.environ.get("HF_TOKEN"),
    )
    fetch(TOKENIZER)
    for network in NETWORKS:
        with contextlib.suppress(errors.RemoteEntryNotFoundError):
            fetch(network)
            return
    raise DownloadFailed(f"it has neither {' nor '.join(NETWORKS)}.")


if __name__ == "__main__":
    try:
        _fetch(*sys.argv[1:])
    except Exception as error:
        print(" ".join(str(error).split()))
        sys.exit(1)
