"""Where the links in a post really lead."""

from html.parser import HTMLParser
from typing import NamedTuple

from django.conf import settings


class Link(NamedTuple):
    text: str
    address: str


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[Link] = []
        self.address: str | None = None
        self.text = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self.address, self.text = dict(attrs).get("href"), ""

    def handle_data(self, data: str) -> None:
        if self.address:
            self.text += data

    def handle_endtag(self, tag: str) -> None:
        if tag == "a" and self.address:
            self.found.append(Link(self.text, self.address))
            self.address = None


def behind_text(html: str) -> list[Link]:
    """The links whose text is not their address, apart from tags and mentions."""
    parser = _Links()
    parser.feed(html)
    local = (f"{settings.SITE_URL}/tags/", f"{settings.SITE_URL}/users/", "/tags/", "/users/")
    return [
        link
        for link in dict.fromkeys(parser.found)
        if link.text != link.address
        and not (link.text.startswith(("#", "@")) and link.address.startswith(local))
    ]
