"""Every page, endpoint and command, one at a time, so that a small and a large site compare."""

import statistics
from contextlib import closing

from tests.bench import report
from tests.bench.survey import accounts, commands, images, people, posts, reading, sources
from tests.bench.survey.run import Run
from tests.smtp import MailServer


def measure(site):
    """{what: median milliseconds}. It restarts the open site, and can be repeated on a kept one."""
    with (
        MailServer(site.scratch, "smtp") as mail,
        site.configured(
            TALLYFEED_EMAIL_URL=mail.url, TALLYFEED_METRICS_TOKEN=reading.METRICS_TOKEN
        ),
        closing(Run(site)) as run,
    ):
        warm_up(run)
        # The reads come while the lists hold the new posts.
        with posts.written(run):
            reading.measure(run)
        people.measure(run)
        sources.measure(run)
        images.measure(run)
        accounts.measure(run, mail)
        commands.measure(run)
    return {label: 1000 * statistics.median(seconds) for label, seconds in run.seconds.items()}


def warm_up(run):
    """After a restart, the worker and beat take the cores to start and to run the jobs now due."""
    with posts.written(run):
        run.settle()
    run.settle()
    run.seconds.clear()


def table(small, large):
    rows = []
    for label, milliseconds in small.items():
        code, bracket, note = label.partition(" (")
        figures = (f"{ms:,.{1 if ms < 100 else 0}f}" for ms in (milliseconds, large[label]))
        rows.append([f"`{code}`{bracket}{note}", *figures])
    return report.table(["Milliseconds", "1,000 posts", "1,000,000 posts"], rows)
