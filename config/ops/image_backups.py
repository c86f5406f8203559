"""The images' files in a backup: a ZIP archive after the dump, in the same file.

`pg_restore` reads such a file from its start and `unzip` from its end, so both still open it.
"""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction

from config.stack import StackError
from engagement.storage import sql
from feed.images import files
from feed.images.models import Orphan


@contextmanager
def sweep_paused() -> Iterator[None]:
    """No image's file is deleted during the block. It locks no table."""
    with transaction.atomic():
        sql.rows("SET LOCAL idle_in_transaction_session_timeout = 0")
        sql.lock(files.LOCK)
        yield


def append(dump: Path, stems: list[str]) -> int:
    """Add these images' files. Returns how many the storage lacks: they get empty entries."""
    if not stems:
        return 0
    missing = 0
    with dump.open("r+b") as file:
        file.seek(0, os.SEEK_END)
        with zipfile.ZipFile(file, "w") as archive:
            for name in _names(stems):
                try:
                    content = _stored(name)
                except OSError as error:
                    raise StackError(
                        f"Cannot read the images: {error}. Nothing was written."
                    ) from None
                missing += not content
                archive.writestr(name, content)
        file.flush()
        os.fsync(file.fileno())
    return missing


@contextmanager
def restored(dump: Path, stems: list[str]) -> Iterator[None]:
    """Put these images' files back, for the block that loads their rows. Undone if that fails."""
    if Orphan._meta.db_table in connection.introspection.table_names():
        files.disown(stems, after=files.GRACE)  # In case this process is killed.
    added: list[str] = []
    with sweep_paused():
        try:
            _put_back(dump, stems, added)
            yield
        except StackError:
            with suppress(OSError):
                for name in added:
                    default_storage.delete(name)
            raise


def _put_back(dump: Path, stems: list[str], added: list[str]) -> None:
    if not stems:
        return
    try:
        with zipfile.ZipFile(dump) as archive:
            for name in _names(stems):
                content, present = archive.read(name), _stored(name)
                if content and content != present:
                    added += [] if present else [name]
                    default_storage.delete(name)
                    default_storage.save(name, ContentFile(content))
    except (zipfile.BadZipFile, KeyError, EOFError, NotImplementedError):
        raise StackError(f"The images in {dump} are damaged. Nothing was changed.") from None
    except OSError as error:
        raise StackError(f"Cannot restore the images: {error}. Nothing was changed.") from None


def _names(stems: list[str]) -> Iterator[str]:
    return (name for stem in stems for name in files.names(stem))


def _stored(name: str) -> bytes:
    with suppress(FileNotFoundError), default_storage.open(name) as file:
        return file.read()
    return b""
