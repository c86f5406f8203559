"""Sending a file of any size, at a bounded cost in memory and threads."""

import functools
import itertools
import threading
from collections.abc import Generator, Iterator

from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

# Up to this size the server takes the whole answer, and a slow reader holds no thread.
MAX_BUFFERED = 8 * 1024 * 1024
# The server queues a number of pieces for a slow reader, whatever their size.
PIECE = 64 * 1024


@functools.cache
def lane() -> threading.BoundedSemaphore:
    """A stream holds a thread until it has been read, so a process sends few at once."""
    return threading.BoundedSemaphore(max(settings.WEB_THREADS // 4, 1))


class LongResponse(StreamingHttpResponse):
    """config/wsgi.py passes it on as a stream. It joins any other answer in memory."""


class _InLane:
    """Django closes it with the response, whether or not it was read."""

    def __init__(self, start: bytes, rest: Generator[bytes, None, None]) -> None:
        self.lane = lane()
        if not self.lane.acquire(blocking=False):
            raise ValidationError("Another large download is under way. Try again in a minute.")
        self.start, self.rest = start, rest

    def __iter__(self) -> Iterator[bytes]:
        for chunk in itertools.chain([self.start], self.rest):
            for offset in range(0, len(chunk), PIECE):
                yield chunk[offset : offset + PIECE]

    def close(self) -> None:
        self.lane.release()
        self.rest.close()


def respond(chunks: Generator[bytes, None, None], *, name: str, kind: str) -> HttpResponseBase:
    """Raises `ValidationError` if the file is large, and the process has no thread to spare."""
    headers = {"Content-Disposition": content_disposition_header(True, name), "Content-Type": kind}
    start = bytearray()
    for chunk in chunks:
        start += chunk
        if len(start) > MAX_BUFFERED:
            return LongResponse(_InLane(bytes(start), chunks), headers=headers)
    return HttpResponse(bytes(start), headers=headers)
