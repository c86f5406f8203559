"""Static files: named by their content, compressed once, and cached by browsers for good."""

import errno
import fcntl
import hashlib
import logging
import shutil
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import staticfiles_storage
from django.core.management import call_command
from whitenoise.storage import CompressedManifestStaticFilesStorage

from config.stack import paths

logger = logging.getLogger(__name__)

# Large, and on no page.
UNUSED = ["*.map", "redoc", "rest_framework", "i18n", ".*"]


class Storage(CompressedManifestStaticFilesStorage):
    patterns = (
        # Django's rules for url() and @import in CSS, less those that demand the source maps.
        ("*.css", CompressedManifestStaticFilesStorage.patterns[0][1][:2]),
        # Django's own rules for modules would also rewrite what only looks like one in a library.
        ("feed/*.js", ((r'(?P<matched>from "(?P<url>\./[^"]+)")', 'from "%(url)s"'),)),
    )

    def stored_name(self, name: str) -> str:
        """A file that was not collected, as in tests, is served from its app by its own name."""
        return self.hashed_files.get(self.hash_key(name), name)


def collect() -> None:
    """Bring STATIC_ROOT up to date, if any source has changed. Safe to call from many processes.

    Files of earlier versions stay, for pages that are still open.
    """
    sources = hashlib.sha256()
    for finder in finders.get_finders():
        for name, storage in sorted(finder.list(UNUSED), key=lambda found: found[0]):
            sources.update(name.encode() + Path(storage.path(name)).read_bytes())
    paths.private(settings.DATA_DIR)
    settings.STATIC_ROOT.mkdir(exist_ok=True)
    with (settings.STATIC_ROOT / "collected").open("a+b", buffering=0) as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        record.seek(0)
        if record.read() == (digest := sources.hexdigest().encode()):
            return
        record.truncate(0)
        try:
            call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=UNUSED)
            record.write(digest)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            logger.warning("The disk is full, so static files are served uncompressed.")
            _discard_all_but(Path(record.name))


def _discard_all_but(record: Path) -> None:
    """A half-written file would pass for a whole one later, and browsers would keep it for good."""
    for path in set(record.parent.iterdir()) - {record}:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    staticfiles_storage.hashed_files.clear()  # type: ignore[attr-defined]
