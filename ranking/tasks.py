import time

from engagement.storage.jobs import periodic
from ranking.search import indexing, reindexing, vocabulary
from ranking.trending import trending

# With its last batch, a run ends before the next is due, and so leaves its heartbeat on time.
EMBED_SECONDS = 2.2


@periodic
def embed() -> None:
    deadline = time.monotonic() + EMBED_SECONDS
    reindexing.work(EMBED_SECONDS / 2)
    vocabulary.tidy(EMBED_SECONDS / 10)
    indexing.work(deadline - time.monotonic())


@periodic
def trend() -> None:
    trending.recompute()
