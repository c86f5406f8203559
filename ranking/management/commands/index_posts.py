import math
import time
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ranking.search import download, embeddings, indexing, reindexing

# How long to leave a worker with the last posts, which it has taken, before looking again.
PAUSE_SECONDS = 0.2
RECOUNT_SECONDS = 5


class Command(BaseCommand):
    help = "Index and embed the posts that lack it. Safe to interrupt, and to run on a live site."

    def handle(self, *args: Any, verbosity: int, **options: Any) -> None:
        try:
            total = self.index(quiet=not verbosity)
        except download.DownloadFailed as error:
            raise CommandError(error) from None
        except KeyboardInterrupt:
            message = "Interrupted. What was embedded is kept; run this again for the rest."
            raise CommandError(message, returncode=130) from None
        if verbosity:
            self.stdout.write(f"Embedded {total:,} {'post' if total == 1 else 'posts'}.")

    def index(self, *, quiet: bool) -> int:
        console = Console(stderr=True, quiet=quiet)
        with console.status("Indexing words"):
            reindexing.start_if_lacking()
            reindexing.work(math.inf)
        with console.status("Downloading the model"):
            download.run()
        encoder = embeddings.encoder()
        if encoder is None:
            raise CommandError(f"The model in {download.folder()} does not load.")
        indexing.queue_lacking()
        total = indexing.waiting()
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, disable=not total) as progress:
            bar = progress.add_task("Embedding", total=total)
            # Workers take from the same queue, so only a recount shows how far it really is.
            while waiting := indexing.waiting():
                progress.update(bar, completed=max(total - waiting, 0))
                recount_at = time.monotonic() + RECOUNT_SECONDS
                while time.monotonic() < recount_at and (done := indexing.embed_batch(encoder)):
                    progress.advance(bar, done)
                time.sleep(0 if done else PAUSE_SECONDS)
            progress.update(bar, completed=total)
        return total
