"""Copying a file, checked and typed, into a temporary table named `staged_STEM`.

Each row of the file becomes one row there. One that cannot be used has only its `line`, its
`problem`, and in `detail` the value at fault. A post or account that is not public has a `status`.
"""

import contextlib
import functools
import itertools
import operator
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db import connection, transaction

from engagement import viewers
from engagement.storage import sql
from feed.accounts import accounts
from feed.importer import dates, formulas, layout, statuses, values
from feed.importer.errors import Ambiguous, BadValue, Refusal
from feed.importer.folders import Folder
from feed.importer.models import Status
from feed.importer.plans import Progress
from feed.importer.tables import Table
from feed.models import MAX_DISPLAY_NAME, MAX_USERNAME, USERNAME_PATTERN
from feed.posts import posts

MAX_DETAIL = 80
PROGRESS_EVERY = 20_000
IMPORTED_VIEWER = "imported-"

Row = list[Any]

BOOKKEEPING = {"line": "bigint", "problem": "text", "detail": "text"}
# Columns that are worked out from a row's others.
STATUS = {"status": "text", "topics": "text[]", "evidence": "text"}
DERIVED = {
    "users": {"valid_name": "text", "bad_email": "text", "bad_name": "text", **STATUS},
    "posts": {"rejected_id": "text", **STATUS},
    "views": {"key": "uuid", "moved": "boolean"},
}


def _place(stem: str, name: str) -> int:
    return [*BOOKKEEPING, *(column.name for column in layout.FILES[stem])].index(name)


USERNAME, DISPLAY_NAME = _place("users", "username"), _place("users", "display_name")
EMAIL = _place("users", "email")
TITLE, BODY = _place("posts", "title"), _place("posts", "body")
FORMAT = _place("posts", "format")
REJECTED_ID = len(BOOKKEEPING) + len(layout.FILES["posts"])
# What a post that is not stored still needs, to be a gap in its thread.
PLACING = {"id": REJECTED_ID} | {
    name: _place("posts", name) for name in ("reply_to", "created_at", "source", "external_id")
}
VIEWER = _place("views", "viewer")


class Stager:
    def __init__(
        self, folder: Folder, *, order: dates.Order | None, encoding: str, public: Sequence[str]
    ) -> None:
        self.folder = folder
        self.dates = dates.Reader(order)
        self.encoding = encoding
        self.public = public
        self.topics: dict[str, list[str]] = {}  # By file, what its status columns speak of.

    def create_table(self, stem: str) -> list[str]:
        """Returns the types of its columns."""
        columns = layout.ALL_FILES[stem]
        types = BOOKKEEPING | {column.name: column.type for column in columns}
        types |= DERIVED.get(stem, {})
        definitions = ", ".join(f'"{name}" {kind}' for name, kind in types.items())
        sql.rows(f"CREATE TEMPORARY TABLE staged_{stem} ({definitions})")
        return list(types.values())

    def stage(self, stem: str, progress: Progress) -> list[str]:
        """Returns notes for the report."""
        types = self.create_table(stem)
        columns = layout.ALL_FILES[stem]
        readable = [column for column in columns if self.folder.manifest or not column.exported]
        notes: list[str] = []
        if stem in layout.STATUS_FLAGS:
            reader = statuses.Reader(stem, public=self.public, date_reader=self.dates)
            table = Table(self.folder.files[stem], readable, self.encoding, reader.claims)
            reader.survey(table)
            self.topics[stem] = [rule.topic for rule in reader.rules.values()]
            self._copy(stem, table, types, self._with_status(stem, table, types, reader), progress)
            notes += reader.notes()
        else:
            table = Table(self.folder.files[stem], readable, self.encoding)
            read = self._row_reader(stem, table, len(types))
            self._copy(
                stem, table, types, (read(line, cells) for line, cells, _ in table), progress
            )
        if list(table.ignored) == [column.name for column in layout.ORIGIN]:
            raise Refusal(
                f"{table.path.name} has the columns of an export, but {layout.MANIFEST} is missing "
                "or damaged. Copy the whole folder, or export it again."
            )
        if table.ignored:
            notes.append(f"ignored the columns {', '.join(map(repr, table.ignored))}.")
        return notes

    def _copy(
        self, stem: str, table: Table, types: list[str], rows: Iterator[Row], progress: Progress
    ) -> None:
        statement = f"COPY staged_{stem} FROM STDIN (FORMAT binary)"
        with transaction.atomic(), connection.cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(types)
            for first in rows:
                copy.write_row(first)
                for row in itertools.islice(rows, PROGRESS_EVERY):
                    copy.write_row(row)
                progress(f"Reading {stem}", table.bytes_read, table.size)
        progress(f"Reading {stem}", 1, 1)

    def _with_status(
        self, stem: str, table: Table, types: list[str], reader: statuses.Reader
    ) -> Iterator[Row]:
        """A row that is not public keeps its id whatever else is wrong with it, and may be hidden.

        Nothing else is read of one that is deleted or private, whose text is often blanked out.
        """
        width = len(types) - len(STATUS)
        read = self._row_reader(stem, table, width)
        identity = [
            (place, self._reader(column))
            for place, column in enumerate(table.columns)
            if column.name == "id" or column in layout.ORIGIN
        ]
        for line, cells, status_cells in table:
            try:
                found = None if isinstance(cells, str) else reader.read(status_cells)
            except Ambiguous as error:
                raise table.refusal(line, str(error)) from None
            if not found:
                row = read(line, cells)
                if row[1] and stem == "posts" and not isinstance(cells, str):
                    self._keep_place(table, cells, row)
                yield [*row, None, None, None]
                continue
            row = [line, None, None, *[None] * (width - len(BOOKKEEPING))]
            if found.status == Status.HIDDEN:
                row = read(line, cells)
            elif found.status == Status.UNKNOWN:
                row[1:3] = "its status is an unknown value", found.evidence
            try:
                keys = {place: read_key(cells[place]) for place, read_key in identity}
                if not keys[0]:
                    raise BadValue("is empty")
            except BadValue as error:
                row[1:3] = f"id {error}", _detail(cells[0])
            else:
                for place, key in keys.items():
                    row[len(BOOKKEEPING) + place] = key
            if stem == "posts":
                self._keep_place(table, cells, row)
            yield [*row, *found]

    def _keep_place(self, table: Table, cells: Sequence[str], row: Row) -> None:
        for column, cell in zip(table.columns, cells, strict=False):
            if column.name in PLACING:
                with contextlib.suppress(BadValue, Ambiguous):
                    row[PLACING[column.name]] = self._reader(column)(cell)

    def _row_reader(
        self, stem: str, table: Table, width: int
    ) -> Callable[[int, Sequence[str] | str], Row]:
        readers = [self._reader(column) for column in table.columns]
        names = [*BOOKKEEPING, *(column.name for column in table.columns)]
        required = [names.index(column.name) for column in table.columns if not column.may_be_empty]
        unread = [""] * (len(layout.ALL_FILES[stem]) - len(table.columns))
        finishers: dict[str, Callable[[Row], None]] = {
            "users": functools.partial(_finish_user, exported=bool(self.folder.manifest)),
            "posts": self._finish_post,
            "views": self._finish_view,
        }
        finish = finishers.get(stem)
        blank = [None] * (width - len(BOOKKEEPING))

        def read(line: int, cells: Sequence[str] | str) -> Row:
            if isinstance(cells, str):
                return [line, cells, None, *blank]
            row: Row = [line, None, None]
            try:
                row += map(operator.call, readers, cells)
            except (BadValue, Ambiguous) as error:
                # The row has kept the values that were read before the fault.
                place = len(row) - len(BOOKKEEPING)
                name, cell = table.columns[place].name, cells[place]
                if isinstance(error, Ambiguous):
                    raise table.refusal(line, f"{name} {cell!r} {error}") from None
                return [line, f"{name} {error}", _detail(cell), *blank]
            try:
                for place in required:
                    if not row[place]:
                        raise BadValue(f"{names[place]} is empty")
                if finish:
                    row += unread
                    finish(row)
            except BadValue as error:
                return [line, str(error), None, *blank]
            return row

        return read

    def _reader(self, column: layout.Column) -> Callable[[str], Any]:
        read = column.read or self.dates.read
        if self.folder.manifest and column.is_free_text:
            return lambda text: read(formulas.unescape(text))
        return read

    def _finish_post(self, row: list[Any]) -> None:
        try:
            cleaned = posts.clean(
                title=row[TITLE],
                body=row[BODY],
                format=row[FORMAT],
                # The plan checks that it has one. An export's text is taken as it was stored.
                has_images="images" in self.folder.files or bool(self.folder.manifest),
            )
        except ValidationError as error:
            field, [message, *_] = next(iter(error.update_error_dict({}).items()))
            # Without the length that follows the semicolon, all such rows have one reason.
            reason = message.message.partition(";")[0].rstrip(".")
            raise BadValue(
                f"{field}: {reason}" if field != "__all__" else "it has neither a title nor a body"
            ) from None
        if not self.folder.manifest:
            row[TITLE], row[BODY] = cleaned
        row.append(None)

    def _finish_view(self, row: list[Any]) -> None:
        name = row[VIEWER]
        moved = bool(self.folder.manifest) and name.startswith(IMPORTED_VIEWER)
        # Views that were counted on the exporting site stay apart from those that it had imported.
        kind = viewers.Kind.RELAYED if self.folder.manifest else viewers.Kind.IMPORTED
        row += viewers.hashed(kind, f"{self.folder.source}/{name}"), moved


def _detail(cell: str) -> str:
    return cell[:MAX_DETAIL].replace("\0", "\ufffd")


def _finish_user(row: list[Any], *, exported: bool) -> None:
    """Add a username that this site allows. The original fills an empty display name.

    An unusable email or display name is set aside for the report: neither is worth an account's
    posts and likes.
    """
    username = row[USERNAME]
    name = valid_name(username)
    if name != username and not row[DISPLAY_NAME]:
        row[DISPLAY_NAME] = username[:MAX_DISPLAY_NAME]
    try:
        row[EMAIL], bad_email = values.email(row[EMAIL]), None
    except BadValue:
        row[EMAIL], bad_email = "", _detail(row[EMAIL])
    bad_name = None
    try:
        if not exported:
            accounts.check_display_name(row[DISPLAY_NAME], username=name)
    except ValidationError:
        row[DISPLAY_NAME], bad_name = "", row[DISPLAY_NAME]
    row += name, bad_email, bad_name


def valid_name(username: str) -> str:
    if not re.fullmatch(USERNAME_PATTERN, username):
        letters = unicodedata.normalize("NFKD", username)
        unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
        username = re.sub(r"[^A-Za-z0-9_.-]+", "_", unaccented).strip("_.-") or "user"
    return username[:MAX_USERNAME]
