"""Images in the data folder."""

import errno
import os
import shutil
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage

# Postgres may share the disk. Images stop well before it has to.
SPARE_BYTES = 200 * 2**20


class Folder(FileSystemStorage):
    """Only the site's own user can read it, and a file that was saved outlasts a power cut."""

    def __init__(self, location: Path) -> None:
        super().__init__(location, file_permissions_mode=0o600, directory_permissions_mode=0o700)

    def _save(self, name: str, content: File) -> str:
        root = Path(self.location)
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        disk = shutil.disk_usage(root)
        if disk.free - content.size < min(SPARE_BYTES, disk.total // 4):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(root))
        name = super()._save(name, content)  # type: ignore[misc]
        for path in (root / name, (root / name).parent, root):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return name
