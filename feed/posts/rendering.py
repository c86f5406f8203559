"""Turns a post's text into what readers get. It is done once, when the post is written."""

import contextlib
import html
from collections.abc import Sequence
from typing import NamedTuple

import regex
from django.conf import settings

from feed import characters
from feed.models import Post
from feed.posts import excerpts, links, markdown, mentions, plain, tags

_MENTION = regex.compile(mentions.PATTERN, regex.VERSION1)
_TAG_OR_MENTION = regex.compile(f"{tags.PATTERN}|{mentions.PATTERN}", regex.VERSION1)


class Rendered(NamedTuple):
    html: str
    excerpt_html: str  # Empty if all of `html` fits in a list.
    tags: list[str]
    mentioned: list[int]  # Accounts' ids.


def render(
    *, title: str, body: str, format: str, author_id: int | None, given_tags: Sequence[str] = ()
) -> Rendered:
    """It makes one query if the body has an @name. With no author, names stay text.

    Those of `given_tags` that the body does not have follow it, as links.
    """
    document = _parse(body, format)
    accounts = {}
    if author_id is not None:
        names = (found["name"] for words in document.prose for found in _MENTION.finditer(words))
        accounts = mentions.find(names, author_id=author_id)
    linker = _Linker(accounts, given_tags)
    # Where a post came with its own tags, a title's #include was never one.
    if not given_tags and ("#" in title or "\uff03" in title):
        plain.Document(title).html(linker.write)
    whole = document.html(linker.write)
    if isinstance(document, markdown.Document) and characters.is_blank(excerpts.words(whole)):
        return render(
            title=title, body=body, format="plain", author_id=author_id, given_tags=given_tags
        )
    unseen = [tag for tag in given_tags if _tag_link(tag) not in whole]
    if shown := " ".join(f"<a {_tag_link(tag)}>#{html.escape(tag)}</a>" for tag in unseen):
        whole += f'<p dir="auto">{shown}</p>'
    mentioned = {each.id: None for each in accounts.values() if not each.blocks_author}
    return Rendered(whole, excerpts.of_html(whole), linker.tags, list(mentioned))


def render_item(*, body: str, tags: list[str]) -> Rendered:
    """An item's text names none of the community's tags or members. Its source gives its tags."""
    return Rendered(plain.Document(body).html(), "", tags, [])


def _parse(body: str, format: str) -> markdown.Document | plain.Document:
    if format == Post.Format.MARKDOWN:
        with contextlib.suppress(markdown.TooComplex):
            return markdown.Document(body)
    return plain.Document(body)


def _tag_link(tag: str) -> str:
    return f'href="{settings.SITE_URL}{tags.path(tag)}" class="tag"'


class _Linker:
    """Writes one post's prose as HTML, with its tags and mentions as links."""

    def __init__(self, accounts: dict[str, mentions.Account], given_tags: Sequence[str]) -> None:
        self.accounts = accounts
        self.tags = list(given_tags)
        self.links_left = links.MAX_LINKS

    def write(self, words: str) -> str:
        parts, done = [], 0
        for found in _TAG_OR_MENTION.finditer(words):
            if not self.links_left:
                break
            if link := self._tag(found[0]) if found["tag"] else self._mention(found[0]):
                attributes, shown = link
                parts += [html.escape(words[done : found.start()]), f"<a {attributes}>{shown}</a>"]
                done = found.start() + len(shown)
                self.links_left -= 1
        return "".join(parts) + html.escape(words[done:])

    def _tag(self, typed: str) -> tuple[str, str] | None:
        if len(typed) > 2 * tags.MAX_LENGTH:
            return None
        if not tags.can_be_typed(tag := tags.key(typed)):
            return None
        if tag not in self.tags:
            if len(self.tags) == tags.MAX_PER_POST:
                return None
            self.tags.append(tag)
        return _tag_link(tag), typed

    def _mention(self, typed: str) -> tuple[str, str] | None:
        if not (account := self.accounts.get(typed[1:].lower())):
            return None
        # With a direction of its own, a name does not turn the Arabic sentence that it starts.
        attributes = (
            f'href="{settings.SITE_URL}/users/{account.username}/" class="mention" dir="ltr"'
        )
        return attributes, typed[: 1 + len(account.username)]
