from engagement.jobs import periodic
from ranking import embeddings, indexing, trending

# With its last batch, a run ends before the next is due, and so leaves its heartbeat on time.
EMBED_SECONDS = 2.2
IDLE_SECONDS = 20


@periodic
def embed() -> None:
    indexing.work(EMBED_SECONDS)
    embeddings.unload_if_idle(IDLE_SECONDS)


@periodic
def trend() -> None:
    trending.recompute()
