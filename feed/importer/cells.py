"""Making a row of values out of a row of cells. A bad optional cell costs only itself."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from django.core.exceptions import ValidationError

from engagement import viewers
from feed.accounts import accounts
from feed.importer import dates, formulas, layout, markup, values
from feed.importer.errors import Ambiguous, BadValue, Mended
from feed.importer.folders import Folder
from feed.importer.tables import Table
from feed.models import MAX_BODY, MAX_DISPLAY_NAME, MAX_TITLE, Post
from feed.posts import posts, tags

MAX_DETAIL = 80
IMPORTED_VIEWER = "imported-"
READER_NAME = re.compile(r"~[0-9a-f-]{36,39}")
NULLABLE_TEXT = {"display_name", "bio", "tags", "alt"}
CHANGED, WARNING = "changed", "warning"

Row = list[Any]
# Takes a line, CHANGED or WARNING, the reason, and the value.
Tell = Callable[[int, str, str, str], None]

BOOKKEEPING = {"line": "bigint", "problem": "text", "detail": "text"}


def place(stem: str, name: str) -> int:
    return [*BOOKKEEPING, *(column.name for column in layout.FILES[stem])].index(name)


USER_ID, USERNAME, DISPLAY_NAME, BIO = (
    place("users", name) for name in ("id", "username", "display_name", "bio")
)
TITLE, BODY, FORMAT, TAGS, URL = (
    place("posts", name) for name in ("title", "body", "format", "tags", "url")
)
VIEWER = place("views", "viewer")


def detail(cell: str) -> str:
    return cell[:MAX_DETAIL].replace("\0", "\ufffd")


class Reader:
    """Reads the rows of one file. Each has `width` values, the first of which are BOOKKEEPING."""

    def __init__(
        self,
        stem: str,
        table: Table,
        width: int,
        *,
        folder: Folder,
        date_reader: dates.Reader,
        tell: Tell,
    ) -> None:
        self.table, self.folder, self.dates, self.tell = table, folder, date_reader, tell
        self.exported = bool(folder.manifest)
        self.readers = [self._reader(column) for column in table.columns]
        self.spaced_tags = False
        self._may_mend = stem in layout.FILES
        self._required = [
            (index, column.name)
            for index, column in enumerate(table.columns, len(BOOKKEEPING))
            if not column.may_be_empty
        ]
        self._unread = [None] * (len(layout.ALL_FILES[stem]) - len(table.columns))
        self._blank = [None] * (width - len(BOOKKEEPING))
        finishers = {"users": self._user, "posts": self._post, "views": self._view}
        self._finish = finishers.get(stem)

    def _reader(self, column: layout.Column) -> Callable[[str], Any]:
        read = column.read or self.dates.read
        if self.exported and column.name == "external_id":
            # An export marks the ids that must not be trimmed or read as numbers.
            return lambda text: values.exact_key(text[1:]) if text[:1] == "'" else read(text)
        if self.exported and column.is_free_text:
            return lambda text: read(formulas.unescape(text))
        if self.table.is_csv and column.name in NULLABLE_TEXT:
            return lambda text: read("" if text in values.NULLS else text)
        return read

    def read(self, line: int, cells: Sequence[str] | str) -> Row:
        if isinstance(cells, str):
            return [line, cells, None, *self._blank]
        row: Row = [line, None, None]
        try:
            row += map(operator.call, self.readers, cells)
        except (BadValue, Ambiguous):
            if rejected := self._read_on(row, cells):
                return rejected
        try:
            for index, name in self._required:
                if not row[index]:
                    raise BadValue(f"{name} is empty")
            if self._finish:
                row += self._unread
                self._finish(row)
        except BadValue as error:
            return [line, str(error), None, *self._blank]
        return row

    def _read_on(self, row: Row, cells: Sequence[str]) -> Row | None:
        """Add the values from the first bad cell on. Returns a rejected row if that cannot be."""
        line = row[0]
        for index in range(len(row) - len(BOOKKEEPING), len(self.readers)):
            column, read, cell = self.table.columns[index], self.readers[index], cells[index]
            try:
                row.append(read(cell))
            except Ambiguous as error:
                raise self.table.refusal(line, f"{column.name} {cell!r} {error}") from None
            except BadValue as error:
                if column.essential or not column.may_be_empty or not self._may_mend:
                    return [line, f"{column.name} {error}", detail(cell), *self._blank]
                row.append(self._mend(line, column.name, cell, error, read("")))
        return None

    def _mend(self, line: int, name: str, cell: str, error: BadValue, empty: Any = "") -> Any:
        mended = error if isinstance(error, Mended) else Mended(str(error), "is left out", empty)
        self.tell(line, CHANGED, f"{name} {mended}, so it {mended.remedy}", detail(cell))
        return mended.value

    def _fit(self, line: int, name: str, text: str, length: int) -> str:
        try:
            return values.fit(text, length)
        except Mended as error:
            return self._mend(line, name, text, error)

    def _user(self, row: Row) -> None:
        """Add a username that this site allows. The original fills an empty display name."""
        line, username = row[0], row[USERNAME]
        if self.exported:
            row.append(username if READER_NAME.fullmatch(username) else values.valid_name(username))
            return
        name = values.valid_name(username or row[DISPLAY_NAME] or f"user{row[USER_ID]}")
        if name != username and not row[DISPLAY_NAME]:
            row[DISPLAY_NAME] = username[:MAX_DISPLAY_NAME]
        try:
            accounts.check_display_name(row[DISPLAY_NAME], username=name)
        except ValidationError:
            error = BadValue("shows nothing or names another account")
            row[DISPLAY_NAME] = self._mend(line, "display_name", row[DISPLAY_NAME], error)
        if not self.folder.dump and markup.looks_like_html(row[BIO]):
            self.tell(line, WARNING, "bio looks like HTML, and is shown as typed", detail(row[BIO]))
        row.append(name)

    def _post(self, row: Row) -> None:
        line, title, body = row[0], row[TITLE], row[BODY]
        # Beside an empty title, a body of NULL is all that its author wrote.
        if title and body and self.table.is_csv and not self.exported:
            title, body = (
                "" if title in values.NULLS else title,
                "" if body in values.NULLS else body,
            )
        if "\0" in title or "\0" in body:
            title = self._fit(line, "title", title, len(title))
            body = self._fit(line, "body", body, len(body))
        if row[FORMAT] == values.HTML:
            title, body = markup.to_title(title), markup.to_markdown(body, base=row[URL])
            row[FORMAT] = Post.Format.MARKDOWN.value
        elif not row[FORMAT]:
            row[FORMAT] = Post.Format.PLAIN.value
            if sign := markup.looks_like_html(title) or markup.looks_like_html(body):
                reason = "the text looks like HTML, and is shown as typed unless format is html"
                self.tell(line, WARNING, reason, detail(sign))
        if len(title) > MAX_TITLE or len(body) > MAX_BODY:
            title = self._fit(line, "title", " ".join(title.splitlines()).strip(), MAX_TITLE)
            body = self._fit(line, "body", body.replace("\r\n", "\n").rstrip(), MAX_BODY)
        # An export's text is taken as it was stored. The plan rejects a post with nothing to show.
        if not self.exported:
            title, body = posts.clean(title=title, body=body, format=row[FORMAT], has_images=True)
        row[TITLE], row[BODY] = title, body
        if row[TAGS]:
            row[TAGS] = ",".join(self._tags(line, row[TAGS]))
        row.append(None)

    def _tags(self, line: int, cell: str) -> list[str]:
        names = values.tag_names(cell, spaced=self.spaced_tags)
        keys = tags.given(names)
        for name in names if len(keys) < len(names) else ():
            if not set(keys).intersection(tags.given([name])):
                reason = (
                    f"a tag is unusable or past the first {tags.MAX_PER_POST}, so it is left out"
                )
                self.tell(line, CHANGED, reason, detail(name))
        return keys

    def _view(self, row: Row) -> None:
        name = row[VIEWER]
        moved = self.exported and name.startswith(IMPORTED_VIEWER)
        # Views that were counted on the exporting site stay apart from those that it had imported.
        kind = viewers.Kind.RELAYED if self.exported else viewers.Kind.IMPORTED
        row += viewers.hashed(kind, f"{self.folder.source}/{name}"), moved
