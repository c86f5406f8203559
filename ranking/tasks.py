import time

from django.utils import timezone

from engagement.storage.jobs import periodic
from ranking import top
from ranking.personal import shortlist
from ranking.search import indexing, reindexing, vocabulary
from ranking.trending import trending

# With its last batch, a run ends before the next is due, and so leaves its heartbeat on time.
EMBED_SECONDS = 2.2
TOP_SECONDS = 8


@periodic
def embed() -> None:
    deadline = time.monotonic() + EMBED_SECONDS
    reindexing.work(EMBED_SECONDS / 2)
    vocabulary.tidy(EMBED_SECONDS / 10)
    indexing.work(deadline - time.monotonic())


@periodic
def trend() -> None:
    trending.recompute()
    shortlist.recompute(timezone.now())


@periodic
def rank_top() -> None:
    top.update(TOP_SECONDS)
