"""Writing a query's rows to a CSV file that only its owner can read."""

import os
from pathlib import Path
from typing import BinaryIO

from django.db import connection


def create(path: Path) -> BinaryIO:
    """A new private file. It never replaces another, or follows a link."""
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")


def write_csv(path: Path, query: str, *, quoted: list[str]) -> int:
    """Returns the number of rows, once they are on disk."""
    # Quoted, text stays in one cell even where a spreadsheet expects another separator.
    quoting = f", FORCE_QUOTE ({', '.join(quoted)})" if quoted else ""
    with create(path) as file, connection.cursor() as cursor:
        with cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER{quoting})") as copy:
            file.writelines(copy)
        file.flush()
        os.fsync(file.fileno())
        return cursor.rowcount
