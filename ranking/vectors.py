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


def cosines(query: np.ndarray, posts: Sequence[bytes]) -> np.ndarray:
    """For each post's packed vectors, of which it needs one, the best cosine with a unit vector."""
    passages = np.frombuffer(b"".join(posts), np.int8).reshape(-1, len(query)).astype(np.float32)
    # Not `@`, which wakes a pool of BLAS threads for a few microseconds of work.
    products = np.einsum("ij,j->i", passages, query)
    lengths = np.sqrt(np.einsum("ij,ij->i", passages, passages))
    starts = np.cumsum([0, *map(len, posts[:-1])]) // len(query)
    return np.maximum.reduceat(products / lengths, starts)
