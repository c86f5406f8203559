"""An in-memory index of signatures (one bit a dimension), for finding a query's nearest posts.

Scanning it is several times faster than scanning the table. It catches up before every
scan, and it only gives candidates: Postgres then has their vectors and their visibility.
The community and each source have an index of their own.
"""

import threading

import numpy as np
from django.conf import settings

from engagement.storage import sql
from ranking.search import vectors

LOAD_ROWS = 20_000
# A batch of signatures that stays in the processor's cache while it is compared.
SCAN_ROWS = 32_768
FAR = np.iinfo(np.uint16).max

# After a restore, a failover or a TRUNCATE, the same ids may name other rows. Given `source =`, the
# planner might walk the primary key, through every other source's rows.
STATE = """
SELECT pg_postmaster_start_time()::text || pg_relation_filenode('ranking_embedding'),
       coalesce((
           SELECT id FROM ranking_embedding WHERE source BETWEEN %(source)s AND %(source)s
           ORDER BY source DESC, id DESC LIMIT 1
       ), 0)
"""
LOAD = """
SELECT max(id), string_agg(int8send(post_id), ''), string_agg(int4send(length(signatures)), ''),
       string_agg(signatures, '')
FROM (
    SELECT id, post_id, CASE WHEN model = %(model)s THEN signatures ELSE '' END signatures
    FROM ranking_embedding WHERE (source, id) > (%(source)s, %(after)s) AND source <= %(source)s
    ORDER BY source, id LIMIT %(rows)s
) batch
"""


class Index:
    """One entry a passage. Entries of edited and deleted posts stay, marked as dropped."""

    def __init__(self, origin: tuple[str, str], width: int, source: str) -> None:
        self.source = source
        self.origin = origin
        self.last_id = 0
        self.size = 0
        self.posts = np.empty(0, np.int64)
        # A row for each 64-bit word of a signature, so that a scan runs along contiguous memory.
        self.words = np.empty((width, 0), np.uint64)
        self.dropped = np.empty(0, np.intp)

    def catch_up(self, last_id: int) -> None:
        known = self.size
        while self.last_id < last_id:
            batch = {"source": self.source, "after": self.last_id, "rows": LOAD_ROWS}
            [(last, posts, lengths, signatures)] = sql.rows(
                LOAD, {**batch, "model": settings.SEARCH_MODEL}
            )
            if signatures:
                passages = np.frombuffer(lengths, ">i4") // (8 * len(self.words))
                self._append(np.repeat(np.frombuffer(posts, ">i8"), passages), signatures)
            self.last_id = last or last_id
        if 0 < known < self.size:
            self.drop(self.posts[known : self.size], before=known)

    def drop(self, post_ids: np.ndarray, *, before: int) -> None:
        entries = np.flatnonzero(np.isin(self.posts[:before], post_ids))
        self.dropped = np.union1d(self.dropped, entries)

    def nearest(self, signature: np.ndarray, count: int, among: list[int] | None) -> list[int]:
        distances = np.zeros(self.size, np.uint16)
        for start in range(0, self.size, SCAN_ROWS):
            batch = slice(start, min(start + SCAN_ROWS, self.size))
            for row, word in zip(self.words, signature, strict=True):
                distances[batch] += np.bitwise_count(row[batch] ^ word)
        distances[self.dropped] = FAR
        alive, passages = self.size - len(self.dropped), count
        if among is not None:
            distances[~np.isin(self.posts[: self.size], among)] = FAR
            alive = int(np.count_nonzero(distances != FAR))

        while passages := min(passages, alive):
            reach = np.partition(distances, passages - 1)[passages - 1]
            entries = np.flatnonzero(distances <= reach)
            posts = self.posts[entries]
            firsts = np.flatnonzero(np.diff(posts, prepend=-1))  # A post's passages are adjacent.
            if len(firsts) >= count or passages == alive:
                posts, closest = posts[firsts], np.minimum.reduceat(distances[entries], firsts)
                # Of posts that say the same, the latest.
                return posts[np.lexsort((-posts, closest))[:count]].tolist()
            passages *= 4
        return []

    def _append(self, posts: np.ndarray, signatures: bytes) -> None:
        end = self.size + len(posts)
        if end > len(self.posts):
            spare = end + end // 4 - len(self.posts)
            self.posts = np.pad(self.posts, (0, spare))
            self.words = np.pad(self.words, ((0, 0), (0, spare)))
        self.posts[self.size : end] = posts
        self.words[:, self.size : end] = (
            np.frombuffer(signatures, np.uint64).reshape(len(posts), -1).T
        )
        self.size = end


# By source, with "" for the community. Each has a lock, so that none waits for a larger one's scan.
_indexes: dict[str, Index] = {}
_locks: dict[str, threading.Lock] = {}


def nearest(
    query: np.ndarray, count: int, source: str | None = None, *, among: list[int] | None = None
) -> list[int]:
    """Up to `count` posts, the nearest first. Some may be hidden, or since edited or deleted."""
    source = source or ""
    signature = np.frombuffer(vectors.signatures(query[np.newaxis]), np.uint64)
    origin, last_id = _state(source)
    with _locks.setdefault(source, threading.Lock()):
        index = _indexes[source] = _usable(source, origin) or Index(origin, len(signature), source)
        index.catch_up(last_id)
        return index.nearest(signature, count, among)


def is_far_behind(source: str | None = None) -> bool:
    """Whether the next scan may have to load more than one batch first."""
    origin, last_id = _state(source or "")
    index = _usable(source or "", origin)
    return last_id - (index.last_id if index else 0) > LOAD_ROWS


def _state(source: str) -> tuple[tuple[str, str], int]:
    [(table, last_id)] = sql.prepared(STATE, {"source": source})
    return (table, settings.SEARCH_MODEL), last_id


def _usable(source: str, origin: tuple[str, str]) -> Index | None:
    index = _indexes.get(source)
    fits = index and index.origin == origin and len(index.dropped) <= index.size / 4
    return index if fits else None


def forget(post_ids: list[int], source: str | None = None) -> None:
    """Stop returning posts that `nearest` gave, and that no longer exist."""
    with _locks[source or ""]:
        index = _indexes[source or ""]
        index.drop(np.array(post_ids), before=index.size)
