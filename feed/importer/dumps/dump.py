"""What a reader makes of an export: rows in the columns of `layout`, and where each came from."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from engagement.storage import sql
from feed.importer import layout, tables
from feed.importer.dumps import elements
from feed.importer.errors import Refusal
from feed.importer.plans import Progress
from feed.importer.spools import Spool

# A reader names an account each time that it meets it, and may not know when it joined.
MERGE_USERS = """
DELETE FROM staged_users WHERE line IN (
    SELECT line FROM (
        SELECT line, row_number() OVER (PARTITION BY id ORDER BY line) AS nth
        FROM staged_users WHERE id IS NOT NULL
    ) named WHERE nth > 1
);
UPDATE staged_users SET created_at = first
FROM (SELECT author, min(created_at) AS first FROM staged_posts GROUP BY 1) written
WHERE author = id AND created_at IS NULL
"""
COUNT_VOTES = """
UPDATE staged_posts SET likes = coalesce(votes, 0)
FROM staged_posts voted
LEFT JOIN (
    SELECT post, count(DISTINCT vote) + count(*) FILTER (WHERE vote IS NULL) AS votes
    FROM staged_votes GROUP BY 1
) given ON post = voted.id
WHERE voted.line = staged_posts.line AND staged_posts.likes IS NULL
"""
STRAY_VOTES = """
SELECT count(*) FROM staged_votes WHERE NOT EXISTS (SELECT FROM staged_posts WHERE id = post)
"""


class Dump:
    """Rows are numbered as they are added. `staged_origins` has the file and line of each."""

    def __init__(self, *, encoding: str, progress: Progress) -> None:
        self.encoding, self.progress = encoding, progress
        self.rows = {stem: Spool() for stem in ("users", "posts", "likes")}
        self.votes = Spool()  # The id and the post of each like that names nobody.
        self.has_votes = False
        self.left_out: Counter[str] = Counter()  # By what they are.
        self.notes: list[str] = []
        self._origins = Spool()
        self._file = ""

    def read(self, path: Path, *, root: str, depth: int) -> Iterator[Element]:
        self._file = path.name
        reader = elements.Reader(path, root=root, depth=depth, encoding=self.encoding)
        for number, element in enumerate(reader):
            if not number % 1024:
                self.progress(f"Reading {path.name}", reader.bytes_read, path.stat().st_size)
            yield element
        self.left_out["control characters"] += reader.controls
        self.left_out["bytes of other output ahead of the XML"] += reader.preamble

    def add(self, stem: str, element: Element, **cells: str | list[str]) -> None:
        """Add a row, which came from this element of the file that is being read."""
        self._origins.add(self._origins.size + 1, self._file, int(element.attrib[elements.LINE]))
        self.rows[stem].add(self._origins.size, cells)

    def refusal(self, number: int, cause: str) -> Refusal:
        file, line = next(origin[1:] for origin in self._origins if origin[0] == number)
        return Refusal(f"{file}, line {line}: {cause}.")

    def finish(self) -> list[str]:
        """Complete the staged rows with what only all of them tell. Returns notes."""
        self._origins.stage("staged_origins", "number bigint, file text, line bigint")
        sql.rows(f"ANALYZE staged_users, staged_posts; {MERGE_USERS}")
        if self.has_votes:
            self.votes.stage("staged_votes", "vote text, post text")
            sql.rows(COUNT_VOTES)
            self.left_out["votes on posts that are not among these"] = sql.rows(STRAY_VOTES)[0][0]
        counted = sorted((+self.left_out).items())
        return [*self.notes, *(f"Left out, as {what}: {number:,}" for what, number in counted)]

    def close(self) -> None:
        for spool in (*self.rows.values(), self.votes, self._origins):
            spool.close()


class Table(tables.Table):
    """One kind of a dump's rows, in the place of a file."""

    def __init__(self, dump: Dump, stem: str, columns: list[layout.Column]) -> None:
        super().__init__(Path(stem), columns, dump.encoding)
        self._dump, self._rows = dump, dump.rows[stem]
        self.size = self._rows.size

    def __iter__(self) -> Iterator[tables.Row]:
        for self.bytes_read, (number, record) in enumerate(self._rows):  # noqa: B020
            yield self.row(number, record)

    def refusal(self, line: int, cause: str) -> Refusal:
        return self._dump.refusal(line, cause)
