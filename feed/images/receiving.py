"""Taking files out of a request, for the few views that may be sent more than 1 MB."""

import io
from collections.abc import Callable
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler, SkipFile

from feed.images.cleaning import MAX_BYTES

View = TypeVar("View", bound=Callable[..., Any])


class Lost(io.BytesIO):
    """Stands in for a file that was not kept."""

    def read(self, size: int | None = -1) -> bytes:
        raise OSError("There was no room to receive the file.")


class ImageHandler(FileUploadHandler):
    """Keeps only what could become a member's image, and always reads the rest of the form.

    A guest's files are dropped. One that is too large, or finds no room, arrives with its name and
    size alone, so that the form can say what happened.
    """

    # Four images need 60 MB. The rest lets a form answer a larger file with a field's error.
    max_body = 100 * 2**20
    request: Any
    spool: IO[bytes]

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        if not self.request.user.is_authenticated:
            raise SkipFile
        # The request closes it. It has no name, so a crash leaves nothing behind.
        self.spool = SpooledTemporaryFile(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)  # noqa: SIM115

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        if isinstance(self.spool, Lost):
            return
        if start + len(raw_data) <= MAX_BYTES:
            with suppress(OSError):
                self.spool.write(raw_data)
                self.spool.flush()
                return
        with suppress(OSError):
            self.spool.close()
        self.spool = Lost()

    def file_complete(self, file_size: int) -> UploadedFile:
        self.spool.seek(0)
        return UploadedFile(self.spool, self.file_name, self.content_type, file_size)


def takes_images(view: View) -> View:
    """Let a page's form carry images. `feed.http.middleware` looks for the attribute."""
    view.upload_handler = ImageHandler  # type: ignore[attr-defined]
    return view
