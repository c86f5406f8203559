"""How close posts are in meaning to those that a reader has liked."""

import functools
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from ranking import meaning
from ranking.personal.shortlist import SCOPES_KEPT, Copy
from ranking.search import vectors

# Two posts this close are about the same thing, in a reader's eyes too.
SIMILAR = 0.5

Centred = tuple[np.ndarray, np.ndarray, np.ndarray]


class Taste:
    """Compares the shortlist's posts and some `others` with the `liked` ones."""

    def __init__(self, copy: Copy, others: Sequence[int], liked: Sequence[int], size: int) -> None:
        listed, centred, mean = _shortlisted(tuple(copy.posts), copy.computed_at, size)
        extra, self.likes = np.split(meaning.of([*others, *liked], size), [len(others)])
        self.liked = liked
        self.vectors = dict(zip([*copy.posts, *others], [*listed, *extra], strict=True))
        taste = meaning.unit(_centred(self.likes, mean).sum(axis=0))
        cosines = [*vectors.dot(centred, taste).tolist()]
        cosines += vectors.dot(_centred(extra, mean), taste).tolist()
        # By post, its cosine with the average liked post. It is 0 for a post with no vector.
        self.closeness: dict[int, float] = dict(zip(self.vectors, cosines, strict=True))

    def similar_likes(self, post_ids: Sequence[int]) -> dict[int, int]:
        """By post, the liked one that it is closest to, where the two are SIMILAR."""
        pairs = {}
        for post_id in post_ids:
            cosines = vectors.dot(self.likes, self.vectors[post_id])
            if cosines.max() >= SIMILAR:
                pairs[post_id] = self.liked[int(cosines.argmax())]
        understood = meaning.understood([*pairs, *pairs.values()])
        return {pk: like for pk, like in pairs.items() if understood >= {pk, like}}


@functools.lru_cache(maxsize=SCOPES_KEPT)
def _shortlisted(post_ids: tuple[int, ...], computed_at: datetime | None, size: int) -> Centred:
    found = meaning.of(post_ids, size)
    mean = found.sum(axis=0) / max(int(found.any(axis=1).sum()), 1)
    return found, _centred(found, mean), mean


def _centred(found: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Less what all of a site's posts have in common, such as travel on a site about travel."""
    return meaning.unit(found - mean * found.any(axis=1, keepdims=True))
