"""Reading an XML file one record at a time. It can declare no entity, and so expand none."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers import expat

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from feed.importer.errors import Refusal

CHUNK = 1 << 16
# XML forbids these, but both WordPress and Stack Exchange write them if a post has them.
CONTROLS = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")
ESCAPED_CONTROLS = re.compile(
    rb"&#(?:x0*(?:[0-8bcef]|1[0-9a-f]|fff[ef])|0*(?:[0-8]|1[124-9]|2\d|3[01]));", re.IGNORECASE
)
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# What PHP and WordPress's plugins print ahead of an export, such as warnings.
PREAMBLE = re.compile(rb"(?:(?!<rss|<\?xml\s).)+?(?=<\?xml\s)", re.DOTALL)
# Each element gets this attribute, which no file can give it.
LINE = "#line"


class Reader:
    """The elements `depth` levels beneath the root. A file that is not whole raises `Refusal`."""

    def __init__(self, path: Path, *, root: str, depth: int, encoding: str) -> None:
        self.path, self.root, self.depth = path, root, depth
        self.controls = 0  # How many were left out.
        self.preamble = 0  # How many bytes were passed over.
        self.bytes_read = 0
        self._parser = DefusedXMLParser(
            target=self, forbid_dtd=True, encoding=None if encoding == "utf-8-sig" else encoding
        )
        self._builder = TreeBuilder()
        self._level = self._skipped_lines = 0
        self._closed: list[Element] = []

    def __iter__(self) -> Iterator[Element]:
        cause = ""
        try:
            for chunk in self._chunks():
                self._parser.feed(chunk)
                yield from self._closed
                self._closed.clear()
            cause = "the file is cut short. Download or export it again"
            self._parser.close()
            yield from self._closed
        except ParseError as error:
            cause = cause or f"the XML is malformed ({expat.ErrorString(error.code)})"
            if "invalid token" in cause:
                cause += ". If the file is not UTF-8, name its encoding, as in --encoding cp1252"
            raise self._refusal(cause, error.position[0]) from None
        except DefusedXmlException:
            raise self._refusal("it has a DOCTYPE, which could declare entities") from None
        except (LookupError, ValueError):
            raise self._refusal("its encoding cannot be read. Save it as UTF-8") from None
        except OSError as error:
            raise Refusal(f"Cannot read {self.path}: {error.strerror}.") from None

    def _chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            is_utf16 = b"\0" in file.peek()[:4]
            started = is_utf16
            while chunk := file.read(CHUNK) + file.readline(CHUNK):
                self.bytes_read += len(chunk)
                if not started:
                    text = chunk.lstrip(BYTE_ORDER_MARK + b" \t\r\n")
                    if self.root == "rss" and (found := PREAMBLE.match(text)):
                        self.preamble, text = found.end(), text[found.end() :]
                    self._skipped_lines += chunk.count(b"\n") - text.count(b"\n")
                    chunk, started = text, bool(text)
                for pattern in () if is_utf16 else (CONTROLS, ESCAPED_CONTROLS):
                    chunk, removed = pattern.subn(b"", chunk)
                    self.controls += removed
                yield chunk

    def _refusal(self, cause: str, line: int = 0) -> Refusal:
        line = (line or self._parser.parser.CurrentLineNumber) + self._skipped_lines
        return Refusal(f"{self.path.name}, line {line}: {cause}.")

    # The parser calls these three.

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._level and tag.lower() != self.root:
            raise self._refusal(f"it starts with <{tag[:80]}>, and not with <{self.root}>")
        if self._level >= self.depth:
            line = self._parser.parser.CurrentLineNumber + self._skipped_lines
            self._builder.start(tag, attributes | {LINE: str(line)})
        self._level += 1

    def data(self, text: str) -> None:
        if self._level > self.depth:
            self._builder.data(text)

    def end(self, tag: str) -> None:
        self._level -= 1
        if self._level >= self.depth:
            self._builder.end(tag)
        if self._level == self.depth:
            self._closed.append(self._builder.close())
            self._builder = TreeBuilder()
