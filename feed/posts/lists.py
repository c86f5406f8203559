"""One function for each list of posts, called by its page, its feed and its API.

Each chooses ids, and `_page` turns them into cards. A bad cursor raises `ValidationError`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from engagement.storage import pagination
from feed.posts import cards, tags, text, threads, timelines
from feed.posts.cards import Card
from ranking import related as relations
from ranking import top as tops
from ranking.personal import for_you as personal
from ranking.search import search as searching
from ranking.trending import trending as trends


class Order(Protocol):
    @property
    def ids(self) -> list[int]: ...

    @property
    def next_cursor(self) -> str | None: ...


AnOrder = TypeVar("AnOrder", bound=Order)


class Paging(NamedTuple):
    """Which page the caller wants, and whether the start of each body is enough."""

    cursor: str | None = None
    limit: int = pagination.PAGE_SIZE
    excerpts: bool = False


FIRST_PAGE = Paging()
# A page ends early once its posts' text and HTML reach this size.
MAX_PAGE_BYTES = 512 * 1024
QUOTED_LENGTH = 60


@dataclass(frozen=True)
class CardPage(Generic[AnOrder]):
    cards: list[Card]
    order: AnOrder  # Has `next_cursor`, and whatever else the list says of itself.


def latest(
    *,
    reader_id: int | None,
    paging: Paging = FIRST_PAGE,
    author_id: int | None = None,
    external_id: str | None = None,
    source: str | None = None,
    tag: str | None = None,
) -> CardPage[pagination.Page]:
    """Everyone's posts, or those that match the filters, newest first."""
    choose = partial(
        timelines.latest,
        author_id=author_id,
        external_id=external_id,
        source=source,
        tag=tag and tags.key(tag),
    )
    return _page(choose, reader_id, paging)


def replies(
    post_id: int, *, sort: str, reader_id: int | None, paging: Paging = FIRST_PAGE
) -> CardPage[threads.Thread]:
    """The thread under a post, which the caller has found readable."""
    return _page(partial(threads.beneath, post_id, sort=sort), reader_id, paging)


def replies_by(
    author_id: int, *, reader_id: int | None, paging: Paging = FIRST_PAGE
) -> CardPage[pagination.Page]:
    return _page(partial(timelines.replies_by, author_id=author_id), reader_id, paging)


def following(*, reader_id: int, paging: Paging = FIRST_PAGE) -> CardPage[pagination.Page]:
    return _page(timelines.following, reader_id, paging)


def liked(*, reader_id: int, paging: Paging = FIRST_PAGE) -> CardPage[pagination.Page]:
    return _page(timelines.liked, reader_id, paging)


def trending(
    *, reader_id: int | None, paging: Paging = FIRST_PAGE, source: str | None = None
) -> CardPage[trends.Trending]:
    page = _page(partial(trends.page, source=source), reader_id, paging, source)
    reasons = page.order.reasons
    for card in page.cards:
        reasons[card.id] = reasons[card.id].beside(likes=card.like_count, views=card.view_count)
    return page


def top(
    *,
    period: str = "week",
    by: str = "likes",
    reader_id: int | None,
    paging: Paging = FIRST_PAGE,
    tag: str | None = None,
    author_id: int | None = None,
    source: str | None = None,
) -> CardPage[pagination.Page]:
    """The posts published in a period, those with the most likes or views first."""
    tag = tag and tags.key(tag)
    choose = partial(tops.page, period=period, by=by, tag=tag, author_id=author_id, source=source)
    return _page(choose, reader_id, paging, source)


def for_you(
    *, reader_id: int | None, paging: Paging = FIRST_PAGE, source: str | None = None
) -> CardPage[personal.ForYou]:
    """The best posts that the reader has not seen. A guest gets a general list."""
    followed = []
    if reader_id and source is None:
        followed = timelines.following(reader_id=reader_id).ids
    page = _page(partial(personal.page, source=source, also=followed), reader_id, paging, source)
    similar = page.order.similar
    for liked in cards.for_list([*similar.values()], reader_id=None, source=source, excerpts=True):
        quoted = text.one_line(text.headline(liked), QUOTED_LENGTH)
        reason = f"Similar to “{quoted}”, which you liked"
        page.order.reasons.update({pk: reason for pk in similar if similar[pk] == liked.id})
    return page


def related(
    post_id: int,
    *,
    reader_id: int | None,
    paging: Paging = FIRST_PAGE,
    source: str | None = None,
    optional: bool = False,
) -> CardPage[pagination.Page]:
    """Posts about the same thing. Raises `PostUnavailable` unless the post is readable."""
    choose = partial(relations.page, post_id, source=source, optional=optional)
    return _page(choose, reader_id, paging, source)


def explained(page: CardPage[Any]) -> list[cards.Explained]:
    """The cards of trending or For you, each with its reason."""
    return [
        cards.Explained(**vars(card), reason=page.order.reasons[card.id]) for card in page.cards
    ]


def search(
    query: str,
    *,
    sort: str,
    reader_id: int | None,
    paging: Paging = FIRST_PAGE,
    source: str | None = None,
    correct: bool = True,
) -> CardPage[searching.Results]:
    choose = partial(searching.find, query, sort=sort, source=source, correct=correct)
    return _page(choose, reader_id, paging, source)


def _page(
    choose: Callable[..., AnOrder], reader_id: int | None, paging: Paging, source: str | None = None
) -> CardPage[AnOrder]:
    for_list = partial(cards.for_list, reader_id=reader_id, source=source)
    choose = partial(choose, reader_id=reader_id, cursor=paging.cursor)
    order = choose(limit=paging.limit)
    try:
        share = MAX_PAGE_BYTES // paging.limit
        shown = for_list(order.ids, excerpts=paging.excerpts, size=share)
    except cards.TooLarge:
        if (limit := cards.how_many_fit(order.ids, MAX_PAGE_BYTES)) < len(order.ids):
            order = choose(limit=limit)
        shown = for_list(order.ids)
    return CardPage(shown, order)
