"""Runs a WSGI application on Granian's RSGI interface, which shows headers by their real names.

WSGI gives `X_Forwarded_For` and `X-Forwarded-For` the same key, and Granian's own WSGI interface
keeps whichever came last. Through a proxy that passes both on, as HAProxy does, a client could
replace any header that the proxy set. Here a name with an underscore is dropped, as in Gunicorn.
"""

import functools
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from granian.rsgi.types import RSGIProtocolClosed, RSGIReadError

WITHOUT_PREFIX = {"content-type": "CONTENT_TYPE", "content-length": "CONTENT_LENGTH"}


class Body(io.RawIOBase):
    """A request's body, received only as far as the application reads it."""

    def __init__(self, protocol: Any) -> None:
        self.protocol = protocol
        self.chunks: Iterator[bytes] | None = None
        self.rest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.chunks = self.chunks or filter(None, self.protocol.reader())
        try:
            self.rest = self.rest or next(self.chunks, b"")
        except RSGIReadError as error:
            raise ConnectionResetError("The client did not send its whole body.") from error
        size = min(len(buffer), len(self.rest))
        buffer[:size], self.rest = self.rest[:size], self.rest[size:]
        return size


def environ(scope: Any, protocol: Any) -> dict[str, Any]:
    host, _, port = scope.server.rpartition(":")
    found = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.errors": sys.stderr,
    }
    headers = scope.headers
    for name in headers.keys():  # noqa: SIM118 (it is no dict)
        if "_" not in name:
            found[_key(name)] = (";" if name == "cookie" else ",").join(headers.get_all(name))
    has_body = found.get("CONTENT_LENGTH", "0") != "0" or "HTTP_TRANSFER_ENCODING" in found
    found["wsgi.input"] = io.BufferedReader(Body(protocol)) if has_body else io.BytesIO()
    return found


@functools.lru_cache(maxsize=128)
def _key(header: str) -> str:
    return WITHOUT_PREFIX.get(header) or f"HTTP_{header.upper().replace('-', '_')}"


def from_wsgi(application: Any) -> Callable[[Any, Any], None]:
    def answer(scope: Any, protocol: Any) -> None:
        head: list[Any] = []

        def start_response(status: str, headers: Any, exc_info: Any = None) -> None:
            head[:] = int(status[:3]), headers

        response = application(environ(scope, protocol), start_response)
        try:
            if isinstance(response, list):
                # Handed over whole, so that a slow reader holds no thread.
                protocol.write_bytes(*head, b"".join(response))
            else:
                with suppress(RSGIProtocolClosed):  # The reader has left.
                    writer = protocol.writer(*head)
                    for chunk in response:
                        writer.write_bytes(chunk)
        finally:
            if hasattr(response, "close"):
                response.close()

    return answer
