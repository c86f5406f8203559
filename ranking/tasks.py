from engagement.storage.jobs import periodic
from ranking.search import indexing
from ranking.trending import trending

# With its last batch, a run ends before the next is due, and so leaves its heartbeat on time.
EMBED_SECONDS = 2.2


@periodic
def embed() -> None:
    indexing.work(EMBED_SECONDS)


@periodic
def trend() -> None:
    trending.recompute()
