"""Finding, from who likes whom, groups that live on their own likes.

A group can like whatever it wants, but cannot make others like it. So the search removes every
author whom outsiders like, and every liker who then counts as an outsider, until none is left to
remove. It reads no table.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

# A group gives at least this share of the likes of each of its authors.
INSIDE = 0.6
# This many established outsiders clear an author, however many new accounts like it too. It takes
# more if the author gives likes in the group.
AUDIENCE_OF_OTHER, AUDIENCE_OF_MEMBER = 2, 10
# Three accounts that like each other are too few to matter.
MIN_MEMBERS = 4
# The rest of the site must have this many likers, or the group may be all that there is of it.
MIN_STRANGERS = 10
# In comparing a group with the rest of the site, an account weighs its age in days, up to this.
FULL_WEIGHT_DAYS = 30

Accounts = set[int]


class Like(NamedTuple):
    liker: int
    author: int


class Circle(NamedTuple):
    # Only those who give the likes. Being liked by a group makes nobody a member of it.
    members: Accounts
    authors: Accounts


def find(
    likes: Iterable[Like],
    *,
    days: Mapping[int, float],
    innocent: Collection[int] = (),
    new: Collection[int] = (),
) -> Iterator[Circle]:
    """The closed groups among these likes. `days` has the age of each liker's account.

    The `innocent` are in no group. The `new` are those that cost nothing to make.
    """
    graph = _Graph(likes, new)
    weights = {pk: 1 + int(min(days[pk], FULL_WEIGHT_DAYS)) for pk in graph.given}
    everyone = sum(weights.values())
    # Where every account is young, a few groups of friends may be all that there is so far.
    margin = 1 if sum(days[pk] >= FULL_WEIGHT_DAYS for pk in weights) >= MIN_STRANGERS else 2
    waiting = [(graph.given.keys() - innocent, set(graph.received))]
    while waiting:
        likers, authors = graph.closed(*waiting.pop())
        if len(likers) < MIN_MEMBERS:
            continue
        parts = graph.parts(likers, authors)
        if len(parts) > 1:
            waiting += [(part & likers, part & authors) for part in parts]
            continue
        audience = {pk for author in authors for pk in graph.received[author]}
        theirs = sum(weights[pk] for pk in audience)
        if len(weights) - len(audience) >= MIN_STRANGERS and everyone - theirs > margin * theirs:
            yield Circle(graph.keenest(likers, authors), authors)
        else:
            # It is the site itself, where everyone likes and is liked. A ring may be inside it.
            by_age = sorted(likers, key=lambda pk: (days[pk], -pk))
            waiting.append((set(by_age[: len(by_age) // 2]), authors))


class _Graph:
    def __init__(self, likes: Iterable[Like], new: Collection[int]) -> None:
        self.new = new
        self.given: dict[int, Counter[int]] = defaultdict(Counter)
        self.received: dict[int, Counter[int]] = defaultdict(Counter)
        for (liker, author), count in Counter(likes).items():
            if liker != author:
                self.given[liker][author] = self.received[author][liker] = count

    def closed(self, likers: Accounts, authors: Accounts) -> tuple[Accounts, Accounts]:
        """Reduce both sets to the authors who depend on the likers, and the likers who serve them.

        A liker that is one of the authors stays whatever else it likes, so that liking honest
        posts hides nothing. Any other must spend most of its likes on them.
        """
        unsure = likers | authors
        while unsure:
            opened = {pk for pk in unsure & authors if not self._depends(pk, likers)}
            authors -= opened
            unsure = (unsure | {pk for author in opened for pk in self.received[author]}) & likers
            left = {pk for pk in unsure if not self._serves(pk, authors)}
            likers -= left
            unsure = left | {author for pk in left for author in self.given[pk]}
        return likers, authors

    def _depends(self, author: int, likers: Accounts) -> bool:
        """New accounts can neither pass for a group's outside audience, nor drown a real one."""
        likes = self.received[author]
        proven = Counter({pk: count for pk, count in likes.items() if pk not in self.new})
        enough = AUDIENCE_OF_MEMBER if author in likers else AUDIENCE_OF_OTHER
        return _mostly(proven, likers, 2) or (
            len(proven.keys() - likers) < enough and _mostly(likes, likers, 2)
        )

    def _serves(self, liker: int, authors: Accounts) -> bool:
        if liker in authors:
            return len(self.given[liker].keys() & authors) >= 2
        return _mostly(self.given[liker], authors, 3)

    def parts(self, likers: Accounts, authors: Accounts) -> list[Accounts]:
        """Split a group where likes go only one way, as from a ring to the authors it hides among.

        A liker that is no author can get nothing back, so its likes join both ways.
        """
        edges: dict[int, Accounts] = {pk: set() for pk in likers | authors}
        for liker in likers:
            for author in self.given[liker].keys() & authors:
                edges[liker].add(author)
                if liker not in authors:
                    edges[author].add(liker)
        return _strongly_connected(edges)

    def keenest(self, likers: Accounts, authors: Accounts) -> Accounts:
        """Leave out a reader who liked a few of the posts that the others all liked."""
        liked = {pk: len(self.given[pk].keys() & authors) for pk in likers}
        usual = statistics.median(liked.values())
        return {pk for pk in likers if liked[pk] * 2 >= usual}


def _mostly(likes: Counter[int], group: Accounts, at_least: int) -> bool:
    inside = [count for pk, count in likes.items() if pk in group]
    return len(inside) >= at_least and sum(inside) >= INSIDE * likes.total()


def _strongly_connected(edges: Mapping[int, Accounts]) -> list[Accounts]:
    """Kosaraju's algorithm."""
    backwards: dict[int, Accounts] = {node: set() for node in edges}
    for node, targets in edges.items():
        for target in targets:
            backwards[target].add(node)
    seen: Accounts = set()
    finished = [node for start in edges for node in _walk(start, edges, seen)]
    seen.clear()
    return [part for start in reversed(finished) if (part := set(_walk(start, backwards, seen)))]


def _walk(start: int, edges: Mapping[int, Accounts], seen: Accounts) -> Iterator[int]:
    """The nodes not yet seen that `start` leads to, depth first, each as it is finished."""
    path = [] if start in seen else [(start, iter(edges[start]))]
    seen.add(start)
    while path:
        step = next((node for node in path[-1][1] if node not in seen), None)
        if step is None:
            yield path.pop()[0]
        else:
            seen.add(step)
            path.append((step, iter(edges[step])))
