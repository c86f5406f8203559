"""Turns an order of scores into a list that mixes authors and has room for new posts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from ranking.personal.shortlist import RINGS, Candidate

# A voice has this many places in each stretch of the list, for as long as others have posts left.
PLACES_EACH = 2
STRETCH = 20
# Of each this many places, the last goes to a new post unless one of the others did.
NEW_EVERY = 10


def mixed(
    ranked: list[Candidate],
    *,
    earlier: list[Candidate],
    start: int,
    new: set[int],
    first: Callable[[Iterable[Candidate]], Candidate | None],
) -> Iterator[Candidate]:
    """Give out the places from `start` on, after the `earlier` posts.

    `first` picks the first post that may be shown at all. `new` has the ids of the new posts.
    A ring's posts come after all others.
    """
    left = {post.id: post for post in ranked if post.voice != RINGS}
    last = {post.id: post for post in ranked if post.voice == RINGS}
    voices = Counter(post.voice for post in earlier)
    authors = Counter(post.author_id for post in earlier)
    had_new = sum(post.id in new for post in earlier) > start // NEW_EVERY
    previous = None

    def fitting(share: int, among: Iterable[Candidate]) -> Candidate | None:
        return first(
            post for post in among if voices[post.voice] < share and post.author_id != previous
        )

    for place in range(start, start + len(ranked)):
        share = PLACES_EACH * (place // STRETCH + 1)
        due = place % NEW_EVERY == NEW_EVERY - 1
        post = (
            (due and not had_new and fitting(share, (p for p in left.values() if p.id in new)))
            or fitting(share, left.values())
            # Too few voices are left, so their authors take turns.
            or first(sorted(left.values(), key=lambda post: authors[post.author_id]))
            or first(last.values())
        )
        if not post:
            return
        yield (last if post.voice == RINGS else left).pop(post.id)
        voices[post.voice] += 1
        authors[post.author_id] += 1
        had_new, previous = not due and (had_new or post.id in new), post.author_id
