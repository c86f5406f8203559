"""Progress bars on a terminal, and nothing in a log."""

from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from feed.importer.plans import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yields a callback that keeps one bar, for the latest label."""
    console = Console(stderr=True)
    with rich.progress.Progress(
        console=console, disable=not console.is_terminal, transient=True
    ) as bars:
        current: dict[str, rich.progress.TaskID] = {}

        def show(label: str, done: int, total: int) -> None:
            if label not in current:
                if current:
                    bars.remove_task(current.popitem()[1])
                current[label] = bars.add_task(label, total=None)
            if done:
                bars.update(current[label], completed=done, total=total)

        yield show
