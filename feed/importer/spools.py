import marshal
import tempfile
from collections.abc import Iterator
from typing import Any

from django.db import connection, transaction

from engagement.storage import sql
from feed.importer.errors import Refusal


class Spool:
    """Records that wait in a nameless temporary file. They are all added before any is read."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.size = 0

    def add(self, *record: Any) -> None:
        try:
            data = marshal.dumps(record)
            self._file.write(len(data).to_bytes(4) + data)
        except OSError as error:
            raise Refusal(f"Cannot write to {tempfile.gettempdir()}: {error.strerror}.") from None
        self.size += 1

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        while length := self._file.read(4):
            yield marshal.loads(self._file.read(int.from_bytes(length)))

    def stage(self, table: str, columns: str) -> None:
        """Copy the records into a new temporary table."""
        sql.rows(f"CREATE TEMPORARY TABLE {table} ({columns})")
        statement = f"COPY {table} FROM STDIN"
        with transaction.atomic(), connection.cursor() as cursor, cursor.copy(statement) as copy:
            for record in self:
                copy.write_row(record)
        sql.rows(f"ANALYZE {table}")

    def close(self) -> None:
        self._file.close()
