"""The embedding model of this process. Nothing heavy is imported until it is first used."""

import ctypes
import logging
import threading
import time
from typing import TYPE_CHECKING, Literal

from django.conf import settings
from django.db import InternalError

from ranking.models import ModelDigest
from ranking.search import download

if TYPE_CHECKING:
    from ranking.search.encoder import Encoder

logger = logging.getLogger(__name__)

Status = Literal["ready", "downloading", "missing", "unsupported"]

# The model takes 40 MB in each process, and a tenth of a second to load again.
IDLE_SECONDS = 300
OTHER_FILES = (
    "is not the one that made this site's vectors. Copy that one from another host, or set "
    "TALLYFEED_SEARCH_MODEL to NAME@COMMIT or a new folder to have every post embedded again"
)

_lock = threading.Lock()
_loaded: dict[download.Files, "Encoder"] = {}
_failed_at: dict[download.Files, float] = {}
_used_at = 0.0


def status() -> Status:
    """Whether this host can search by meaning. It neither loads nor downloads the model."""
    if download.missing_packages():
        return "unsupported"
    if files := download.files():
        return "missing" if files in _failed_at else "ready"
    return "downloading" if download.is_running() else "missing"


def available() -> download.Files | None:
    """The model's files, if it can run here. If they are missing, this starts their download."""
    if download.missing_packages():
        return None
    files = download.files()
    if files is None:
        download.start()
    return files


def encoder() -> "Encoder | None":
    """The model, or None if it cannot run here or its files are missing, damaged or wrong."""
    global _used_at
    files = available()
    if files is None:
        return None
    with _lock:
        _used_at = time.monotonic()
        backing_off = files in _failed_at and _used_at < _failed_at[files] + download.RETRY_SECONDS
        if files not in _loaded and not backing_off:
            _load(files)
        return _loaded.get(files)


def unload_if_idle(seconds: float) -> bool:
    """Give the model's memory back unless it was used that lately. False if it was."""
    with _lock:
        if time.monotonic() - _used_at < seconds:
            return False
        _loaded.clear()
        _return_freed_memory()
        return True


def _unload_once_idle() -> None:
    while not unload_if_idle(IDLE_SECONDS):
        time.sleep(IDLE_SECONDS / 10)


def _load(files: download.Files) -> None:
    try:
        from ranking.search.encoder import Encoder

        loaded = Encoder(files)
    except Exception as error:  # The runtime's errors share no narrower class.
        _refuse(files, f"does not load ({error}). Delete that folder to have it downloaded again")
    else:
        if problem := _mismatch(files):
            _refuse(files, problem)
        else:
            _loaded[files] = loaded
            _failed_at.pop(files, None)
            threading.Thread(target=_unload_once_idle, daemon=True).start()
    _return_freed_memory()


def _mismatch(files: download.Files) -> str:
    """Why these may not be the files that the site first loaded under the model's name, or ""."""
    digest, name = files.digest(), settings.SEARCH_MODEL
    try:
        first, _ = ModelDigest.objects.get_or_create({"digest": digest}, model=name)
    except InternalError:
        return "cannot be recorded while the database is read-only"
    return "" if first.digest == digest else OTHER_FILES


def _refuse(files: download.Files, problem: str) -> None:
    _failed_at[files] = time.monotonic()
    logger.error("Search works by words only: the model in %s %s.", download.folder(), problem)


def _return_freed_memory() -> None:
    # glibc otherwise keeps tens of megabytes that loading and running the model freed.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
