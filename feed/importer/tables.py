"""Reading a CSV or JSON Lines file as rows of text, one at a time."""

import csv
import functools
import itertools
import operator
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson

from feed.importer.errors import Refusal
from feed.importer.layout import Column

CSV_SUFFIXES = {".csv", ".tsv"}
SUFFIXES = {*CSV_SUFFIXES, ".jsonl", ".ndjson"}
SEPARATORS = ",;\t|"
HEADER_WITHIN = 30
MAX_LINE = 1_000_000
MAX_NAMES = 100
CUT_SHORT = "the file is cut short in the middle of a row. Copy or export it again"
# What a status column holds in a row that ends before it. It is no known value, so not public.
MISSING = "(missing)"

# A row's first line, and either its cells in the order of the columns or why it has none.
# Last come the cells of its status columns, by name.
Row = tuple[int, Sequence[str] | str, dict[str, str]]
# The index of each column by its place, and of each status column by its name.
Match = tuple[dict[int, int], list[tuple[str, int]]]


class Table:
    """The non-blank rows of one file. A file that cannot be read raises `Refusal`."""

    def __init__(self, path: Path, columns: list[Column], encoding: str) -> None:
        self.path = path
        self.columns = columns
        self.encoding = encoding
        self.is_status: Callable[[str], bool] = lambda name: False
        # It is told the line, the reason and the value of each cell that is left out.
        self.left_out: Callable[[int, str, str], None] = lambda line, reason, value: None
        self.is_csv = path.suffix.lower() in CSV_SUFFIXES
        self.ignored: dict[str, None] = {}  # The names of unknown columns, in order.
        self.present: set[str] = set()  # The names of the known columns that were met.
        self.first_short = 0  # The line of the first row that lacks its last cells.
        self.bytes_read = self.size = 0
        self.ends_line = True  # Whether the last line that was read has its line break.
        self._matches: dict[tuple[str, ...], Match] = {}
        self._places = {
            normalized(name): place
            for place, column in enumerate(columns)
            for name in (column.name, *column.aliases)
        }

    def __iter__(self) -> Iterator[Row]:
        read = self._csv if self.is_csv else self._json_lines
        return read(self._lines())

    def refusal(self, line: int, cause: str) -> Refusal:
        return Refusal(f"{self.path.name}, line {line}: {cause}.")

    def _lines(self) -> Iterator[str]:
        number = 0
        try:
            with self.path.open(encoding=self.encoding, newline="") as file:
                self.size = self.path.stat().st_size
                lines = iter(functools.partial(file.readline, MAX_LINE + 1), "")
                for number, line in enumerate(lines, 1):
                    if len(line) > MAX_LINE:
                        raise self.refusal(number, f"it has more than {MAX_LINE:,} characters")
                    if not number % 1024:
                        self.bytes_read = file.buffer.tell()  # type: ignore[attr-defined]
                    self.ends_line = line[-1] in "\r\n"
                    yield line
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                number += error.object[: error.start].count(b"\n")
            name = self.encoding.upper().removesuffix("-SIG")
            advice = "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or utf-16"
            raise self.refusal(number + 1, f"the text is not {name}. {advice}") from None
        except OSError as error:
            raise Refusal(f"Cannot read {self.path}: {error.strerror}.") from None

    def _csv(self, lines: Iterator[str]) -> Iterator[Row]:
        csv.field_size_limit(MAX_LINE)
        found = self._header(lines)
        if not found:
            return
        above, separator, header = found
        width = len(header)
        matched, statuses = self._match(header, above)
        # An absent column reads the empty cell that is added to each row.
        indexes = [matched.get(place, width) for place in range(len(self.columns))]
        # With one index, `itemgetter` would give a cell and not a sequence.
        pick = operator.itemgetter(*indexes) if indexes[1:] else lambda cells: [cells[indexes[0]]]
        # Not strict, the reader would take a stray quote and all the rows after it for one cell.
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        line = above + 1
        try:
            for cells in reader:
                if cells != header and "".join(cells).strip():
                    if len(cells) > width and _filled(cells[width:]):
                        yield line, f"the row has more than the {width} cells of the header", {}
                    elif len(cells) < width:
                        self._allow_short(line, len(cells), matched)
                        named = {n: cells[i] if i < len(cells) else MISSING for n, i in statuses}
                        yield line, pick(cells + [""] * (width + 1 - len(cells))), named
                    else:
                        cells.insert(width, "")
                        yield (
                            line,
                            pick(cells),
                            {n: cells[i] for n, i in statuses} if statuses else {},
                        )
                line = above + reader.line_num + 1
        except csv.Error:
            advice = 'A cell that starts with " must end with one, and have "" for each inside it'
            raise self.refusal(line, f"a quoted cell is not closed. {advice}") from None

    def _allow_short(self, line: int, length: int, matched: dict[int, int]) -> None:
        """Some tools drop a row's last cells if they are empty. A file that was cut looks alike."""
        lacks_required = self._missing(place for place, index in matched.items() if index < length)
        if not self.ends_line and (lacks_required or not self.first_short):
            raise self.refusal(line, CUT_SHORT)
        self.first_short = self.first_short or line

    def _header(self, lines: Iterator[str]) -> tuple[int, str, list[str]] | None:
        """The line, separator and cells of the first row that names every required column."""
        nearest: tuple[int, list[str]] | None = None
        for number, line in enumerate(itertools.islice(lines, HEADER_WITHIN), 1):
            for separator in SEPARATORS if line.strip() else "":
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                missing = self._missing(self._places.get(normalized(cell)) for cell in cells)
                if not missing:
                    while not cells[-1].strip():
                        cells.pop()
                    return number, separator, cells
                if nearest is None or len(missing) < len(nearest[1]):
                    nearest = number, missing
        if nearest is None and not any(map(str.strip, lines)):
            return None
        number, missing = nearest or (1, self._missing([]))
        raise self.refusal(number, f"the header has no column named {' or '.join(missing)}")

    def _json_lines(self, lines: Iterator[str]) -> Iterator[Row]:
        first = 0
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            first = first or number
            try:
                record = orjson.loads(line)
            except orjson.JSONDecodeError:
                record = None
            if isinstance(record, dict):
                yield self.row(number, record)
            elif number == first and line.lstrip()[0] in "[{" and "}" not in line[-4:]:
                raise self.refusal(number, "JSON Lines needs one whole object on each line")
            elif record is None and not self.ends_line and line.lstrip()[0] == "{":
                raise self.refusal(number, CUT_SHORT)
            else:
                yield number, "the line is not a JSON object", {}
        # One line may leave out a key that is empty. If all do, the key is misnamed.
        seen = (self._places[normalized(name)] for name in self.present)
        if first and (missing := self._missing(seen)):
            raise self.refusal(first, f"no line is a JSON object with {' or '.join(missing)}")

    def row(self, line: int, record: dict[str, Any]) -> Row:
        """The row for a record whose keys name its columns."""
        names, found = tuple(record), list(record.values())
        if names not in self._matches:
            if len(self._matches) > MAX_NAMES:
                self._matches.clear()
            self._matches[names] = self._match(names, line)
        matched, statuses = self._matches[names]
        cells = [""] * len(self.columns)
        for place, index in matched.items():
            value, column = found[index], self.columns[place]
            if type(value) is str:
                cells[place] = value
            elif not isinstance(value, dict | list):
                cells[place] = _text(value)
            elif column.name == "tags" and isinstance(value, list):
                tags = [tag.get("name") if isinstance(tag, dict) else tag for tag in value]
                cells[place] = orjson.dumps(tags).decode()
            elif column.required or column.essential:
                return line, f"{column.name} is a list or an object", {}
            elif value:
                reason = f"{column.name} is a list or an object, so it is left out"
                self.left_out(line, reason, repr(value)[:80])
        return line, cells, {name: _text(found[index]) for name, index in statuses}

    def _match(self, names: Sequence[str], line: int) -> Match:
        keys = [normalized(name) for name in names]
        matched: dict[int, int] = {}
        statuses: dict[str, int] = {}
        for index, name in enumerate(keys):
            label = names[index].strip()[:80]
            if self.is_status(label) and statuses.setdefault(label, index) != index:
                raise self.refusal(line, f"two columns are named {label}")
            place = self._places.get(name)
            own_name = None if place is None else normalized(self.columns[place].name)
            if place is None or (name != own_name and own_name in keys):
                if name and label not in statuses and len(self.ignored) < MAX_NAMES:
                    self.ignored[label] = None
            elif matched.setdefault(place, index) != index:
                if name != keys[matched[place]]:  # It is a second alias.
                    self.ignored[label] = None
                    continue
                raise self.refusal(line, f"two columns are named {self.columns[place].name}")
        self.present.update(self.columns[place].name for place in matched)
        return matched, list(statuses.items())

    def _missing(self, places: Iterable[int | None]) -> list[str]:
        present = set(places)
        return [
            column.name
            for place, column in enumerate(self.columns)
            if column.required and place not in present
        ]


def normalized(name: str) -> str:
    """One spelling for `created_at`, `Created At` and `createdAt`."""
    return re.sub(r"[\s_.\ufeff-]+", "", unicodedata.normalize("NFKC", name)).lower()


def _filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return "" if value is None else str(value)
