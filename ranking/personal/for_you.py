"""A page of For you: the shortlist in one reader's order, and why each post is there."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from django.utils import timezone

from engagement import visibility
from engagement.storage import pagination, sql
from ranking import paging
from ranking.personal import mixing, score, shortlist
from ranking.personal.shortlist import Candidate
from ranking.personal.unseen import Unseen

if TYPE_CHECKING:
    from ranking.personal.taste import Taste

PLACES = 300
LIKES_READ = 50
# A post is new while it is this young and has at most this many likes.
NEW_HOURS, NEW_LIKES = 6, 2
# One friend does not make a post popular.
POPULAR_LIKES = 2


class ForYou(NamedTuple):
    ids: list[int]
    next_cursor: str | None
    reasons: dict[int, str]
    similar: dict[int, int]  # By post, a liked post that it resembles. That is a better reason.
    personal: bool  # False if the reader has no likes or follows to go by.


class Reader(NamedTuple):
    liked: list[int]  # The latest first.
    liked_authors: Counter[int]
    followed: set[int]  # Among the candidates' authors.
    taste: "Taste | None"


def page(
    *,
    reader_id: int | None = None,
    source: str | None = None,
    also: Sequence[int] = (),
    cursor: str | None = None,
    limit: int = pagination.PAGE_SIZE,
) -> ForYou:
    """The best posts that are neither on earlier pages nor known to the reader.

    They come from the shortlist, the newest posts and those in `also`. A bad cursor raises
    `ValidationError`.
    """
    shown, now = paging.shown(cursor, PLACES), timezone.now()
    copy, newest = shortlist.read(source)
    others = shortlist.describe([pk for pk in {*newest, *also} if pk not in copy.posts], now)
    posts = [*copy.posts.values(), *others]
    reader = _reader(reader_id, copy, others)
    stale_hours = max((now - (copy.computed_at or now)).total_seconds(), 0) / 3600
    moment = now.timestamp()
    hours = {post.id: max(moment - post.created_at, 0) / 3600 for post in posts}

    def points(post: Candidate) -> tuple[float, int]:
        total = score.general(post, hours[post.id], stale_hours)
        total += score.FOLLOWED * (post.author_id in reader.followed)
        if reader.liked:
            total += score.personal(
                post,
                hours[post.id],
                closeness=reader.taste.closeness[post.id] if reader.taste else 0,
                author_likes=reader.liked_authors.get(post.author_id, 0),
            )
        return total, post.id

    posts = [_with_voice(post, reader, source) for post in posts]
    ranked = sorted((post for post in posts if post.id not in shown), key=points, reverse=True)
    unseen = Unseen(reader_id=reader_id, source=source, today=now.date())
    # A reader has mostly seen the very best, which each place would otherwise step over again.
    best = unseen.first(ranked)
    places = mixing.mixed(
        ranked[ranked.index(best) :] if best else [],
        earlier=[post for post in posts if post.id in shown],
        start=len(shown),
        new={post.id for post in posts if hours[post.id] < NEW_HOURS and post.likes <= NEW_LIKES},
        first=unseen.first,
    )
    chosen = list(itertools.islice(places, limit + 1))
    order = paging.page([post.id for post in chosen], shown, limit, PLACES)
    del chosen[len(order.ids) :]
    reasons = {post.id: _reason(post, reader, hours[post.id], stale_hours) for post in chosen}
    unfollowed = [post.id for post in chosen if post.author_id not in reader.followed]
    similar = reader.taste.similar_likes(unfollowed) if reader.taste else {}
    return ForYou(*order, reasons, similar, personal=bool(reader.liked or reader.followed))


def _with_voice(post: Candidate, reader: Reader, source: str | None) -> Candidate:
    if source is not None:  # Its items have no authors to mix, so each stands for itself.
        return post._replace(author_id=post.id, voice=post.id)
    if post.voice != post.author_id and post.author_id in reader.followed:
        return post._replace(voice=post.author_id)
    return post


# A reason may quote a liked post, so only those that the reader can still see are used.
READER = f"""
SELECT array_agg(post_id), array_agg(author_id), ARRAY(
    SELECT followed_id FROM feed_follow WHERE follower_id = %(reader)s::bigint
      AND followed_id = ANY((SELECT %(authors)s::bigint[])::bigint[])
)
FROM (
    SELECT post_id FROM engagement_like WHERE user_id = %(reader)s::bigint
    ORDER BY id DESC LIMIT {LIKES_READ}
) liked, LATERAL (
    SELECT author_id FROM feed_post post WHERE id = post_id AND ({{listed}}) IS TRUE LIMIT 1
) post
"""


def _reader(reader_id: int | None, copy: shortlist.Copy, others: list[Candidate]) -> Reader:
    if not reader_id:
        return Reader([], Counter(), set(), None)
    authors = {post.author_id for post in (*copy.posts.values(), *others)}
    parameters = {"reader": reader_id, "source": copy.source, "authors": sql.array(authors)}
    statement = READER.format(listed=visibility.listed(copy.source))
    [(liked, liked_authors, followed)] = sql.prepared(statement, parameters)
    taste = _taste(copy, others, liked) if liked else None
    by_author = Counter[int](liked_authors if copy.source is None else None)
    return Reader(liked or [], by_author, set(followed), taste)


def _taste(copy: shortlist.Copy, others: list[Candidate], liked: list[int]) -> "Taste | None":
    # Imported here, so that a process that serves only guests does without numpy.
    from ranking import meaning
    from ranking.personal.taste import Taste

    size = meaning.dimensions()
    return Taste(copy, [post.id for post in others], liked, size) if size else None


def _reason(post: Candidate, reader: Reader, hours: float, stale_hours: float) -> str:
    """It names no number, which the counts on the card could have left behind."""
    if post.author_id in reader.followed:
        return "By someone you follow"
    if post.author_id in reader.liked_authors:
        return "You have liked this author before"
    if post.heat.today >= POPULAR_LIKES and stale_hours < 1:
        return "Popular in the last day"
    if hours < 24:
        return "New in the last day"
    if post.settled_likes >= POPULAR_LIKES:
        return "An earlier post that others liked"
    return "An earlier post that you may have missed"
