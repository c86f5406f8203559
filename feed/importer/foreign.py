"""Saying what a file or folder is, when it is nothing that an import reads."""

import contextlib
import itertools
import tarfile
import zipfile
from pathlib import Path, PurePosixPath

# By the names that give them away.
PRODUCTS = {
    "a Mastodon archive": {"outbox.json", "actor.json"},
    "a Twitter or X archive": {"your archive.html", "tweets.js", "tweet.js"},
    "a Discourse backup": {"dump.sql.gz"},
    "a Slack export": {"channels.json"},
    "a Facebook or Instagram export": {"your_facebook_activity", "your_instagram_activity"},
}
PACKED = {".zip", ".7z", ".gz", ".tgz", ".tar", ".bz2", ".xz", ".zst", ".rar"}
LOOK_AT = 200
READABLE = (
    "An import reads a Stack Exchange dump, a WordPress export, or a folder of CSV or JSON Lines "
    "files such as users.csv and posts.csv."
)


def product(path: Path, names: list[str]) -> str | None:
    """A message, if these are the names in another product's archive."""
    parts = {part.lower() for name in names for part in PurePosixPath(name).parts}
    for what, marks in PRODUCTS.items():
        if parts & marks:
            return f"{path} is {what}, which is not read. {READABLE}"
    return None


def file(path: Path) -> str:
    """A message for a file that was given in the place of a folder."""
    if message := product(path, [path.name, *_packed_names(path)]):
        return message
    if path.suffix.lower() in PACKED:
        return f"{path} is packed. Unpack it, and import what is in it."
    return f"{path} is one file. Give the folder that it is in. {READABLE}"


def _packed_names(path: Path) -> list[str]:
    with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as zipped:
        return zipped.namelist()
    with contextlib.suppress(OSError, EOFError, tarfile.TarError), tarfile.open(path) as tarred:
        return [member.name for member in itertools.islice(tarred, LOOK_AT)]
    return []
