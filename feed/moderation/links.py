"""Where the links in a post really lead."""

import html
import re
from typing import NamedTuple

from django.conf import settings

# These read only the renderer's HTML, which escapes its text and starts each link with `href`.
_LINK = re.compile(r'<a href="([^"]+)"(?: \w+="[^"]*")*>(.*?)</a>', re.DOTALL)
_TAG = re.compile(r"<[^>]*>")


class Link(NamedTuple):
    text: str
    address: str


def behind_text(source: str) -> list[Link]:
    """The links whose text is not their address, apart from tags and mentions."""
    found = (
        Link(html.unescape(_TAG.sub("", inside)), html.unescape(href))
        for href, inside in _LINK.findall(source)
    )
    local = (f"{settings.SITE_URL}/tags/", f"{settings.SITE_URL}/users/", "/tags/", "/users/")
    return [
        link
        for link in dict.fromkeys(found)
        if link.text != link.address
        and not (link.text.startswith(("#", "@")) and link.address.startswith(local))
    ]
