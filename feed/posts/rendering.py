"""Turns a post's text into what readers get. It is done once, when the post is written."""

from typing import NamedTuple

from feed.posts import text


class Rendered(NamedTuple):
    html: str
    excerpt_html: str  # Empty if all of `html` fits in a list.
    tags: list[str]
    mentioned: list[int]  # Accounts' ids.


def render(*, title: str, body: str, format: str, author_id: int) -> Rendered:
    start = text.excerpt(body)
    return Rendered(text.paragraphs(body), "" if start == body else text.paragraphs(start), [], [])


def tag_key(name: str) -> str:
    """A tag as it is stored, so that it matches in any letter case."""
    return name.removeprefix("#").casefold()
