"""The files of an import, and their columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

from feed.images.models import MAX_ALT
from feed.importer import dates, values
from feed.importer.models import Status
from feed.models import MAX_BIO, MAX_DISPLAY_NAME, MAX_EXTERNAL_ID, MAX_USERNAME

MAX_PATH = 1_000
MAX_ORIGINS = 1_000_000


class Column(NamedTuple):
    name: str
    type: str  # In Postgres.
    read: Callable[[str], Any] | None  # None for a date, whose reader depends on the options.
    required: bool = False
    may_be_empty: bool = True
    aliases: tuple[str, ...] = ()
    # A bad cell costs its row although the column is optional, as an empty one means too much.
    essential: bool = False
    # Honoured only in an export: in other files, a column of this name means something else.
    exported: bool = False

    @property
    def is_free_text(self) -> bool:
        """Whether it can hold any text in an export, whose keys are numbers."""
        return self.type == "text" and not self.required


def _key(name: str, *, alias: str | None = None, may_be_empty: bool = False) -> Column:
    return Column(name, "text", values.key, True, may_be_empty, (alias or f"{name}_id",))


def _text(name: str, read: Callable[[str], str]) -> Column:
    return Column(name, "text", read, required=True, may_be_empty=False)


def _date(name: str, *, required: bool = False) -> Column:
    return Column(name, "timestamp", None, required, may_be_empty=not required)


def _flag(name: str) -> Column:
    return Column(name, "boolean", values.flag, aliases=(f"is_{name}",))


def _total(name: str, *aliases: str) -> Column:
    return Column(name, "bigint", values.count, aliases=aliases)


ORIGIN = [
    Column("source", "text", values.source, exported=True, essential=True),
    Column("external_id", "text", values.key, exported=True, essential=True),
]

FILE = _text("file", values.limited(MAX_PATH))
REPLY_TO = Column("reply_to", "text", values.key, aliases=("reply_to_id",), essential=True)
# Unlike `likes`, it takes in the post's rows in the likes file. No export has it.
LIKE_COUNT = _total("like_count", "likes_count", "num_likes", "total_likes")

FILES = {
    "users": [
        _key("id", alias="user_id"),
        Column("username", "text", values.limited(MAX_EXTERNAL_ID), required=True),
        Column("display_name", "text", values.limited(MAX_DISPLAY_NAME)),
        Column("email", "text", values.email),
        _date("created_at"),
        _date("suspended_at"),
        Column("bio", "text", values.limited(MAX_BIO)),
        *ORIGIN,
        Column("guest", "boolean", values.flag, exported=True),
        Column("stand_in", "boolean", values.flag, exported=True),
    ],
    "posts": [
        _key("id", alias="post_id"),
        _key("author", may_be_empty=True),
        Column("title", "text", str),
        Column("body", "text", str),
        _date("created_at", required=True),
        _total("views", "view_count", "views_count", "num_views", "total_views"),
        _date("hidden_at"),
        _date("edited_at"),
        _flag("may_trend"),
        REPLY_TO,
        Column("format", "text", values.post_format),
        _flag("locked"),
        _date("locked_at"),
        Column("tags", "text", str),
        Column("url", "text", values.url, aliases=("permalink",)),
        _total("likes"),
        LIKE_COUNT,
        *ORIGIN,
        Column("unclaimed", "boolean", values.flag, exported=True),
    ],
    "likes": [_key("user"), _key("post"), _date("created_at")],
    "views": [_key("post"), _key("viewer"), _date("created_at", required=True), _flag("signed_in")],
    "follows": [_key("follower"), _key("followed"), _date("created_at")],
    "mutes": [_key("user"), _key("target")],
    "blocks": [_key("user"), _key("target")],
    "images": [
        _key("post"),
        FILE,
        Column("alt", "text", values.limited(MAX_ALT), aliases=("alt_text",)),
    ],
    "avatars": [_key("user"), FILE],
}

# Only exports have these. Most keep later imports from bringing back what was removed.
EXPORT_FILES = {
    "sources": [
        Column("name", "text", values.source, may_be_empty=False),
        _key("author"),
        Column("origins", "text", values.limited(MAX_ORIGINS)),
        _flag("guest_likes"),
        _total("max_browser_items"),
    ],
    "choices": [_key("user"), _key("post"), _date("at", required=True)],
    "gaps": [_key("id"), REPLY_TO, _date("created_at"), *ORIGIN],
    "deleted": [_text("kind", values.key), *ORIGIN],
    "restrictions": [
        _text("kind", values.key),
        *ORIGIN,
        Column("declared_by", "text", values.source, exported=True),
        _text("status", values.one_of(Status.values)),
        Column("topics", "text", values.key, exported=True),
        _date("since", required=True),
        Column("until", "timestamp", dates.Reader().read_end),
    ],
    "retired": [_text("name", values.limited(MAX_USERNAME))],
    "unlikes": [_key("user"), _key("post")],
    "unfollows": [_key("follower"), _key("followed")],
    "unmutes": [_key("user"), _key("target")],
    "unblocks": [_key("user"), _key("target")],
    "takedowns": [_key("user"), _key("post", may_be_empty=True)],
}
# The files that may have status columns, which `statuses` reads, and the one that an export writes.
STATUS_FLAGS = {"users": _flag("suspended"), "posts": _flag("hidden")}
ALL_FILES = FILES | EXPORT_FILES
MANIFEST = "export.json"
IMAGES = "images"  # The folder of an export's image files.
