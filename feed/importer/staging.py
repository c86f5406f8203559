"""Copying a file, checked and typed, into a temporary table named `staged_STEM`.

Each row of the file becomes one row there. One that cannot be used has only its `line`, its
`problem`, and in `detail` the value at fault. A post or account that is not public has a `status`.
The cells that were mended or left out are in `staged_changes`.
"""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence

from django.db import connection, transaction

from engagement.storage import sql
from feed.importer import cells, dates, layout, statuses, values
from feed.importer.cells import BOOKKEEPING, Row
from feed.importer.dumps import dump as dumps
from feed.importer.errors import Ambiguous, BadValue, Refusal
from feed.importer.folders import Folder
from feed.importer.models import Status
from feed.importer.plans import Progress
from feed.importer.spools import Spool
from feed.importer.tables import CUT_SHORT, Table

PROGRESS_EVERY = 20_000

# Columns that are worked out from a row's others.
STATUS = {"status": "text", "topics": "text[]", "evidence": "text", "until": "timestamp"}
DERIVED = {
    "users": {"valid_name": "text", **STATUS},
    "posts": {"rejected_id": "text", **STATUS},
    "views": {"key": "uuid", "moved": "boolean"},
}
# What a row that is not stored still needs: a post to be a gap in its thread, and an account to
# be found by the posts that name it.
PLACING = {
    "posts": {"id": len(BOOKKEEPING) + len(layout.FILES["posts"])}
    | {
        name: cells.place("posts", name)
        for name in ("reply_to", "created_at", "source", "external_id")
    },
    "users": {"username": cells.USERNAME},
}


class Stager:
    def __init__(
        self,
        folder: Folder,
        *,
        order: dates.Order | None,
        encoding: str,
        public: Sequence[str],
        progress: Progress,
    ) -> None:
        self.folder = folder
        self.dates = dates.Reader(order)
        self.encoding = encoding
        self.public = public
        self.progress = progress
        self.topics: dict[str, list[str]] = {}  # By file, what its status columns speak of.
        self._changes = Spool()
        self._dump = dumps.Dump(encoding=encoding, progress=progress) if folder.dump else None

    def stage_all(self) -> list[str]:
        """Make every file's table, which is empty if it is absent. Returns notes for the report."""
        notes = []
        if self._dump and self.folder.dump:
            self.folder.dump(self._dump)
        for stem, columns in layout.ALL_FILES.items():
            types = BOOKKEEPING | {column.name: column.type for column in columns}
            types |= DERIVED.get(stem, {})
            definitions = ", ".join(f'"{name}" {kind}' for name, kind in types.items())
            sql.rows(f"CREATE TEMPORARY TABLE staged_{stem} ({definitions})")
            if path := self.folder.files.get(stem):
                notes += [f"{path.name}: {note}" for note in self._stage(stem, [*types.values()])]
        self._changes.stage(
            "staged_changes", "stem text, line bigint, outcome text, reason text, value text"
        )
        return notes + (self._dump.finish() if self._dump else [])

    def close(self) -> None:
        self._changes.close()
        if self._dump:
            self._dump.close()

    def _stage(self, stem: str, types: list[str]) -> list[str]:
        columns = layout.ALL_FILES[stem]
        readable = [column for column in columns if self.folder.manifest or not column.exported]
        table = (
            dumps.Table(self._dump, stem, readable)
            if self._dump
            else Table(self.folder.files[stem], readable, self.encoding)
        )
        status_reader = None
        if stem in layout.STATUS_FLAGS:
            status_reader = statuses.Reader(stem, public=self.public, date_reader=self.dates)
            table.is_status = status_reader.claims
            status_reader.survey(table)
            self.topics[stem] = [rule.topic for rule in status_reader.rules.values()]
        tell = functools.partial(self._changes.add, stem)
        width = len(types) - (len(STATUS) if status_reader else 0)
        reader = cells.Reader(
            stem, table, width, folder=self.folder, date_reader=self.dates, tell=tell
        )
        reader.spaced_tags = "tags" in table.present and _spaces_part_tags(table)
        table.left_out = lambda line, reason, value: tell(line, cells.CHANGED, reason, value)
        if status_reader:
            self._copy(stem, table, types, _with_status(stem, width, reader, status_reader))
        else:
            self._copy(stem, table, types, (reader.read(line, row) for line, row, _ in table))

        if self.folder.manifest and not table.ends_line:
            # It may end in a row's last cell, but an export says how many rows it had.
            [(rows, last)] = sql.rows(f"SELECT count(*), coalesce(max(line), 1) FROM staged_{stem}")
            if rows < self.folder.manifest.rows.get(stem, 0):
                raise table.refusal(last, CUT_SHORT)
        notes = status_reader.notes() if status_reader else []
        exported = {column.name for column in columns if column.exported}
        if {column.name for column in layout.ORIGIN} <= table.ignored.keys() <= exported:
            raise Refusal(
                f"{table.path.name} has the columns of an export, but {layout.MANIFEST} is missing "
                "or damaged. Copy the whole folder, or export it again."
            )
        if table.ignored:
            notes.append(f"ignored the columns {', '.join(map(repr, table.ignored))}.")
        if table.first_short:
            notes.append(f"rows that lack their last cells start at line {table.first_short}.")
        return notes

    def _copy(self, stem: str, table: Table, types: list[str], rows: Iterator[Row]) -> None:
        statement = f"COPY staged_{stem} FROM STDIN (FORMAT binary)"
        with transaction.atomic(), connection.cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(types)
            for first in rows:
                copy.write_row(first)
                for row in itertools.islice(rows, PROGRESS_EVERY):
                    copy.write_row(row)
                self.progress(f"Reading {stem}", table.bytes_read, table.size)
        self.progress(f"Reading {stem}", 1, 1)


def _spaces_part_tags(table: Table) -> bool:
    """Whether "pale ale" is two tags: only if nothing else parts any in the file."""
    index = cells.TAGS - len(BOOKKEEPING)
    return not any(
        values.TAG_SEPARATOR.search(row[index]) for _, row, _ in table if not isinstance(row, str)
    )


def _with_status(
    stem: str, width: int, reader: cells.Reader, status_reader: statuses.Reader
) -> Iterator[Row]:
    """A row that is not public keeps its id whatever else is wrong with it, and may be hidden.

    Nothing else is read of one that is deleted or private, whose text is often blanked out.
    """
    table = reader.table
    names = [column.name for column in table.columns]
    identity = [
        index for index, name in enumerate(names) if name in ("id", "source", "external_id")
    ]

    def keep_place(texts: Sequence[str], row: Row) -> None:
        for name, read, text in zip(names, reader.readers, texts, strict=False):
            if name in PLACING[stem]:
                with contextlib.suppress(BadValue, Ambiguous):
                    row[PLACING[stem][name]] = read(text)

    for line, texts, status_cells in table:
        try:
            found = None if isinstance(texts, str) else status_reader.read(status_cells)
        except Ambiguous as error:
            raise table.refusal(line, str(error)) from None
        if status_reader.has_ended:
            status_reader.has_ended = False
            reader.tell(line, cells.CHANGED, "its restriction has ended, so it is left out", "")
        if not found:
            row = reader.read(line, texts)
            if row[1] and not isinstance(texts, str):
                keep_place(texts, row)
            yield [*row, *[None] * len(STATUS)]
            continue
        row = [line, None, None, *[None] * (width - len(BOOKKEEPING))]
        if found.status == Status.HIDDEN:
            row = reader.read(line, texts)
        elif found.status == Status.UNKNOWN:
            row[1:3] = "its status is an unknown value", found.evidence
        try:
            keys = {index: reader.readers[index](texts[index]) for index in identity}
            if not keys[0]:
                raise BadValue("is empty")
        except BadValue as error:
            row[1:3] = f"id {error}", cells.detail(texts[0])
        else:
            for index, key in keys.items():
                row[len(BOOKKEEPING) + index] = key
        keep_place(texts, row)
        yield [*row, *found]
