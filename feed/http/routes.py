"""Finding a path's view before Django does, for middleware that acts on it."""

import functools

from django import urls

LONGEST_CACHED = 100


def resolve(path: str) -> urls.ResolverMatch | None:
    # Odd paths must not fill the memory.
    return _cached(path) if len(path) <= LONGEST_CACHED else _resolve(path)


def _resolve(path: str) -> urls.ResolverMatch | None:
    try:
        return urls.resolve(path)
    except urls.Resolver404:
        return None


_cached = functools.lru_cache(maxsize=2048)(_resolve)
