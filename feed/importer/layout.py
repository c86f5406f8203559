"""The files of an import, and their columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

from feed.importer import values
from feed.models import MAX_BIO, MAX_DISPLAY_NAME, MAX_EXTERNAL_ID


class Column(NamedTuple):
    name: str
    type: str  # In Postgres.
    read: Callable[[str], Any] | None  # None for a date, whose reader depends on the options.
    required: bool = False
    may_be_empty: bool = True
    alias: str | None = None
    # Honoured only in an export: in other files, a column of this name means something else.
    exported: bool = False

    @property
    def is_free_text(self) -> bool:
        """Whether it can hold any text in an export, whose keys are numbers."""
        return self.type == "text" and not self.required


def _key(name: str, *, alias: str | None = None, may_be_empty: bool = False) -> Column:
    return Column(name, "text", values.key, True, may_be_empty, alias or f"{name}_id")


def _date(name: str, *, required: bool = False) -> Column:
    return Column(name, "timestamp", None, required, may_be_empty=not required)


def _flag(name: str) -> Column:
    return Column(name, "boolean", values.flag, alias=f"is_{name}")


ORIGIN = [
    Column("source", "text", values.source, exported=True),
    Column("external_id", "text", values.key, exported=True),
]

FILES = {
    "users": [
        _key("id", alias="user_id"),
        Column("username", "text", values.limited(MAX_EXTERNAL_ID), True, may_be_empty=False),
        Column("display_name", "text", values.limited(MAX_DISPLAY_NAME)),
        Column("email", "text", str),
        _date("created_at"),
        _flag("suspended"),
        _date("suspended_at"),
        Column("bio", "text", values.limited(MAX_BIO)),
        *ORIGIN,
    ],
    "posts": [
        _key("id", alias="post_id"),
        _key("author", may_be_empty=True),
        Column("title", "text", str),
        Column("body", "text", str),
        _date("created_at", required=True),
        Column("views", "bigint", values.count, alias="view_count"),
        _flag("hidden"),
        _date("hidden_at"),
        _date("edited_at"),
        _flag("may_trend"),
        *ORIGIN,
    ],
    "likes": [_key("user"), _key("post"), _date("created_at")],
    "views": [_key("post"), _key("viewer"), _date("created_at", required=True), _flag("signed_in")],
    "follows": [_key("follower"), _key("followed")],
}

# Only exports have these. They keep later imports from bringing back what was removed.
EXPORT_FILES = {
    "deleted": [Column("kind", "text", values.key, True, may_be_empty=False), *ORIGIN],
    "unlikes": [_key("user"), _key("post")],
    "unfollows": [_key("follower"), _key("followed")],
}
ALL_FILES = FILES | EXPORT_FILES
MANIFEST = "export.json"
