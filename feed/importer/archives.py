"""One member's own data as a ZIP file, written as it is read so that it is never held whole."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Generator, Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet
from django.urls import reverse
from django.utils import timezone

from engagement.models import Like
from feed.images import files
from feed.images.models import Image
from feed.models import Follow, Mute, Post, User
from feed.stats.spreadsheets import RISKY_START

ROWS = 200
FORMULA = re.compile(RISKY_START)

Row = dict[str, Any]


class _Pipe(io.BytesIO):
    """`zipfile` writes front to back to a file that cannot tell its position."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


def chunks(user: User, *, origin: str) -> Generator[bytes, None, None]:
    """No transaction stays open between chunks. Raises `OSError` if images cannot be read."""
    pipe, now = _Pipe(), timezone.now().timetuple()[:6]
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, parts in _files(user, origin):
            entry = zipfile.ZipInfo(name, now)
            is_text = not name.endswith(".webp")
            entry.compress_type = zipfile.ZIP_DEFLATED if is_text else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=name.startswith("posts.")) as file:
                for part in parts:
                    file.write(part)
                    if written := pipe.take():
                        yield written
    yield pipe.take()


def _files(user: User, origin: str) -> Iterator[tuple[str, Iterable[bytes]]]:
    profile = ("username", "display_name", "bio", "email", "created_at")
    yield "profile.json", [_json({field: getattr(user, field) for field in profile})]
    yield "posts.csv", _csv(POST_COLUMNS, _posts(user, origin))
    yield "posts.json", _json_list(_posts(user, origin))
    yield "likes.csv", _csv(["url", "created_at"], _likes(user, origin))

    follows, mutes = Follow.objects.all(), Mute.objects.filter(user=user)
    for name, rows, other in (
        ("following", follows.filter(follower=user), "followed"),
        ("followers", follows.filter(followed=user), "follower"),
        ("muted", mutes.filter(kind=Mute.Kind.MUTE), "target"),
        ("blocked", mutes.filter(kind=Mute.Kind.BLOCK), "target"),
    ):
        yield f"{name}.csv", _csv(["username", "url"], _people(rows, other, origin))

    missing = []
    for image in _images(user):
        try:
            yield image["file"], [files.read(image["stem"])]
        except FileNotFoundError:
            missing.append(image["file"])
    present = (image for image in _images(user) if image["file"] not in missing)
    yield "images.csv", _csv(["file", "post_id", "position", "alt", "created_at"], present)
    if missing:
        yield "missing.txt", ["\n".join(["The site no longer has these files:", *missing]).encode()]


POST_COLUMNS = [
    "id", "url", "reply_to", "created_at", "edited_at", "hidden_at", "format", "title", "body"
]  # fmt: skip


def _posts(user: User, origin: str) -> Iterator[Row]:
    rows = Post.objects.filter(author=user, deleted_at=None).annotate(reply_to=F("parent_id"))
    for post in _by_key(rows.values(*(name for name in POST_COLUMNS if name != "url")), "id"):
        yield post | {"url": origin + reverse("post", args=[post["id"]])}


def _likes(user: User, origin: str) -> Iterator[Row]:
    for like in _by_key(Like.objects.filter(user=user).values("post_id", "created_at"), "post_id"):
        yield like | {"url": origin + reverse("post", args=[like["post_id"]])}


def _people(pairs: QuerySet[Any], other: str, origin: str) -> Iterator[Row]:
    active = pairs.filter(**{f"{other}__is_active": True})
    key = f"{other}_id"
    for person in _by_key(active.values(key, username=F(f"{other}__username")), key):
        yield person | {"url": origin + reverse("profile", args=[person["username"]])}


def _images(user: User) -> Iterator[Row]:
    rows = Image.objects.filter(owner=user, post__deleted_at=None)
    columns = ("id", "key", "stem", "is_avatar", "post_id", "position", "alt", "created_at")
    for image in _by_key(rows.values(*columns), "id"):
        use = "avatar" if image["is_avatar"] else image["post_id"] or "unused"
        yield image | {"file": f"images/{use}-{image['key'][:12]}.webp"}


def _by_key(rows: QuerySet[Any, Any], key: str) -> Iterator[Row]:
    """Without a server-side cursor, which PgBouncer would not keep."""
    batch = list(rows.order_by(key)[:ROWS])
    while batch:
        yield from batch
        batch = list(rows.filter(**{f"{key}__gt": batch[-1][key]}).order_by(key)[:ROWS])


def _csv(columns: list[str], rows: Iterable[Row]) -> Iterator[bytes]:
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    yield f"\ufeff{','.join(columns)}\r\n".encode()
    for row in rows:
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(_cell(row[name]) for name in columns)
        yield line.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def _json(row: Row) -> bytes:
    return json.dumps(row, ensure_ascii=False, indent=2, default=datetime.isoformat).encode()


def _json_list(rows: Iterable[Row]) -> Iterator[bytes]:
    yield b"["
    for number, row in enumerate(rows):
        yield (b",\n" if number else b"\n") + _json(row)
    yield b"\n]\n"
