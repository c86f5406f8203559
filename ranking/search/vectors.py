"""How vectors are stored and compared. Each function takes one vector a row."""

from collections.abc import Sequence

import numpy as np


def pack(vectors: np.ndarray) -> bytes:
    """A signed byte a dimension, which moves a cosine by about 0.001. Length is not kept."""
    scaled = vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True))
    return scaled.round().astype(np.int8).tobytes()


def signatures(vectors: np.ndarray) -> bytes:
    """A bit a dimension, in whole 64-bit words. Close vectors differ in few of them."""
    signs = np.pad(vectors > 0, ((0, 0), (0, -vectors.shape[1] % 64)))
    return np.packbits(signs, axis=1).tobytes()


def closest(query: np.ndarray, posts: Sequence[bytes]) -> np.ndarray:
    """Of each post's packed vectors, of which it needs one, the unit vector nearest the query."""
    passages = np.frombuffer(b"".join(posts), np.int8).reshape(-1, len(query)).astype(np.float32)
    passages /= np.sqrt(np.einsum("ij,ij->i", passages, passages))[:, np.newaxis]
    counts = np.array([len(packed) for packed in posts]) // len(query)
    owners = np.repeat(np.arange(len(posts)), counts)
    return passages[np.lexsort((dot(passages, query), owners))[counts.cumsum() - 1]]


def dot(vectors: np.ndarray, other: np.ndarray) -> np.ndarray:
    # Not `@`, which wakes a pool of BLAS threads for a few microseconds of work.
    return np.einsum("ij,j->i", vectors, other)
