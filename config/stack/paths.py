"""Where a site keeps its local state."""

import errno
import hashlib
import os
import re
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from config.stack import StackError

ROOT = Path(__file__).resolve().parents[2]
IN_CHECKOUT = (ROOT / "run").is_file() and (ROOT / "manage.py").is_file()


def data_dir() -> Path:
    """TALLYFEED_DATA_DIR, else `data/` in a checkout, else the user's own data folder."""
    if chosen := os.environ.get("TALLYFEED_DATA_DIR"):
        return Path(chosen).expanduser().resolve()
    if IN_CHECKOUT:
        return ROOT / "data"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "tallyfeed"


def private(folder: Path) -> Path:
    """Make a folder, if it is missing, that only its owner can enter."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK | os.X_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    except OSError as error:
        raise StackError(
            f"Cannot write to the folder {folder}: {error.strerror}. "
            "Run this as its owner, or set TALLYFEED_DATA_DIR to a folder of your own."
        ) from error
    return folder


def for_sockets(folder: Path) -> Path:
    """A path to `folder` that is short enough for a Unix socket and plain enough for a URL."""
    if re.fullmatch(r"[\w./-]{1,80}", str(folder), re.ASCII):
        return folder
    # Not $TMPDIR: every command must arrive at the same path, and it must be short.
    links = private(Path(f"/tmp/tallyfeed-{os.geteuid()}"))
    found = links.lstat()
    if found.st_uid != os.geteuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise StackError(f"{links} is not a private folder of yours. Remove it and try again.")
    link = links / hashlib.sha256(bytes(folder)).hexdigest()[:16]
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link


def secret_key(folder: Path) -> str:
    """The site's secret key, generated on first use. Racing processes get the same one."""
    file = folder / "secret_key"
    if not os.access(file, os.F_OK):
        with tempfile.NamedTemporaryFile("w", dir=private(folder)) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                file.hardlink_to(draft.name)
    return file.read_text().strip()
