"""An in-memory index of signatures (one bit a dimension), for finding a query's nearest posts.

Scanning it is several times faster than scanning the table. It catches up before every
scan, and it only gives candidates: Postgres then has their vectors and their visibility.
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

# After a restore, a failover or a TRUNCATE, the same ids may name other rows.
STATE = """
SELECT pg_postmaster_start_time()::text || pg_relation_filenode('ranking_embedding'),
       (SELECT coalesce(max(id), 0) FROM ranking_embedding)
"""
LOAD = """
SELECT string_agg(int8send(post_id), ''), string_agg(int4send(length(signatures)), ''),
       string_agg(signatures, '')
FROM ranking_embedding WHERE id > %(after)s AND id <= %(last)s AND model = %(model)s
"""
NEXT_ID = "SELECT min(id) FROM ranking_embedding WHERE id > %(after)s"


class Index:
    """One entry a passage. Entries of edited and deleted posts stay, marked as dropped."""

    def __init__(self, origin: tuple[str, str], width: int) -> None:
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
            [(first,)] = sql.rows(NEXT_ID, {"after": self.last_id})
            last = min((first or last_id) + LOAD_ROWS, last_id)
            batch = {"after": self.last_id, "last": last, "model": settings.SEARCH_MODEL}
            [(posts, lengths, signatures)] = sql.rows(LOAD, batch)
            if signatures:
                passages = np.frombuffer(lengths, ">i4") // (8 * len(self.words))
                self._append(np.repeat(np.frombuffer(posts, ">i8"), passages), signatures)
            self.last_id = last
        if 0 < known < self.size:
            self.drop(self.posts[known : self.size], before=known)

    def drop(self, post_ids: np.ndarray, *, before: int) -> None:
        entries = np.flatnonzero(np.isin(self.posts[:before], post_ids))
        self.dropped = np.union1d(self.dropped, entries)

    def nearest(self, signature: np.ndarray, count: int) -> list[int]:
        distances = np.zeros(self.size, np.uint16)
        for start in range(0, self.size, SCAN_ROWS):
            batch = slice(start, min(start + SCAN_ROWS, self.size))
            for row, word in zip(self.words, signature, strict=True):
                distances[batch] += np.bitwise_count(row[batch] ^ word)
        distances[self.dropped] = FAR

        alive, passages = self.size - len(self.dropped), count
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


_lock = threading.Lock()
_index = Index(("", ""), 0)


def nearest(query: np.ndarray, count: int) -> list[int]:
    """Up to `count` posts, the nearest first. Some may be hidden, or since edited or deleted."""
    global _index
    signature = np.frombuffer(vectors.signatures(query[np.newaxis]), np.uint64)
    [(table, last_id)] = sql.prepared(STATE)
    origin = (table, settings.SEARCH_MODEL)
    with _lock:
        if _index.origin != origin or len(_index.dropped) > _index.size / 4:
            _index = Index(origin, len(signature))
        _index.catch_up(last_id)
        return _index.nearest(signature, count)


def forget(post_ids: list[int]) -> None:
    """Stop returning posts that no longer exist."""
    with _lock:
        _index.drop(np.array(post_ids), before=_index.size)
