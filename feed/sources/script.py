"""/embed.js: the module that the site's own pages count with, and the element built on it."""

import functools
import gzip
import hashlib
import json
import re
from importlib import resources
from typing import NamedTuple

import rjsmin

PARTS = ("counting.js", "element.js")
# One tag must load it, with or without type="module", so it can have no module's syntax.
MODULE_SYNTAX = re.compile(r"^(import .*|export )", re.MULTILINE)


class Script(NamedTuple):
    plain: bytes
    gzipped: bytes
    etag: str


@functools.lru_cache(maxsize=8)
def build(origin: str) -> Script:
    """The script for this site's address, in a function so that it leaves a page no globals."""
    folder = resources.files("feed") / "static" / "feed"
    parts = "".join((folder / name).read_text("utf-8") for name in PARTS)
    address = json.dumps(f"{origin}/api/v1/sources/")
    plain = rjsmin.jsmin(f"((SOURCES) => {{{MODULE_SYNTAX.sub('', parts)}}})({address})").encode()
    return Script(plain, gzip.compress(plain, mtime=0), f'W/"{hashlib.sha256(plain).hexdigest()}"')
