"""The HTML of a feed's entries: whole posts, as far as they fit in one budget together."""

import html
import re
from collections.abc import Iterable, Sequence
from xml.sax import saxutils

from django.db.models import Case, F, Func, IntegerField, When
from django.db.models.functions import Coalesce, Left

from feed.models import Post
from feed.posts import excerpts, rendering
from feed.posts.cards import Card

# Both count bytes as the feed sends them, escaped for XML.
MAX_TEXT_BYTES = 320 * 1024
MAX_ALT_BYTES = 1024
# Characters to parse for posts that the worker has not reached. The others show their excerpts.
MAX_UNRENDERED_MARKDOWN = 30_000

_CUT_ENTITY = re.compile(r"&#?\w*\Z")


def for_cards(cards: Sequence[Card], *, origin: str) -> list[str]:
    """For cards with excerpts. Only the largest posts are cut, and those link to the rest."""
    sizes = _stored_sizes([card.id for card in cards if card.shortened])
    limit = _largest_share(sizes.values())
    longer = _starts(list(sizes), limit + 1)
    bodies = [_absolute(longer.get(card.id, card.html), origin) for card in cards]
    limit = min(limit, _largest_share(len(_as_sent(body)) for body in bodies))
    return [
        _fitted(body, limit, card, origin) + _images(card, origin)
        for card, body in zip(cards, bodies, strict=True)
    ]


def _largest_share(sizes: Iterable[int]) -> int:
    """The size to cut the largest to, once the smaller ones have had all they need."""
    left, waiting = MAX_TEXT_BYTES, sorted(sizes, reverse=True)
    while waiting and waiting[-1] * len(waiting) <= left:
        left -= waiting.pop()
    return left // len(waiting) if waiting else MAX_TEXT_BYTES


def _stored_sizes(post_ids: list[int]) -> dict[int, int]:
    size = Func(Coalesce("html", "body"), function="octet_length", output_field=IntegerField())
    return dict(Post.objects.filter(pk__in=post_ids).values_list("pk", size))


def _starts(post_ids: list[int], length: int) -> dict[int, str]:
    rows = Post.objects.filter(pk__in=post_ids).values_list(
        "pk", Left("html", length), Case(When(html=None, then=F("body"))), "format"
    )
    starts, markdown_left = {}, MAX_UNRENDERED_MARKDOWN
    for pk, start, body, format in rows.order_by("-pk"):
        if start is None:
            markdown_left -= len(body) if format == Post.Format.MARKDOWN else 0
            if format == Post.Format.MARKDOWN and markdown_left < 0:
                continue
            start = rendering.render(title="", body=body, format=format, author_id=None).html
        starts[pk] = start
    return starts


def _absolute(source: str, origin: str) -> str:
    """Without a SITE_URL, links within the site are stored as paths."""
    return source.replace('<a href="/', f'<a href="{origin}/')


def _as_sent(source: str) -> bytes:
    return saxutils.escape(source).encode()


def _start(source: str, size: int) -> str:
    start = _as_sent(source)[:size].decode(errors="ignore")
    return _CUT_ENTITY.sub("", saxutils.unescape(_CUT_ENTITY.sub("", start)))


def _fitted(body: str, size: int, card: Card, origin: str) -> str:
    if len(_as_sent(body)) <= size:
        return body
    start = excerpts.of_cut_html(_start(body, size)).replace("&nbsp;", "\xa0")
    return f'{start}<p><a href="{origin}/posts/{card.id}/">Read the rest</a></p>'


def _images(card: Card, origin: str) -> str:
    return "".join(
        f'<p><img src="{origin if image.url.startswith("/") else ""}{image.url}"'
        f' alt="{_start(html.escape(image.alt), MAX_ALT_BYTES)}"'
        f' width="{image.width}" height="{image.height}"></p>'
        for image in card.images
    )
