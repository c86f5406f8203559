"""What has happened and is in no sum yet. A reader adds up a little of it, and is told of a lot."""

import logging

from django.db import DatabaseError

from engagement import counts
from engagement.storage import batches, jobs, sql
from feed.stats import parts, tally

logger = logging.getLogger(__name__)

# The most rows of each queue that a request works through.
FEW = 200
# A busy site queues no more changes than this between two turns, and they are of the last hours.
MANY = 10_000
JOBS = ("engagement.tasks.refresh", "feed.stats.tasks.refresh")

SIZES = """
SELECT (SELECT count(*) FROM (SELECT FROM engagement_ledger LIMIT %(few)s + 1) unfolded),
       (SELECT count(*) FROM (SELECT FROM stats_stalepost ORDER BY id LIMIT %(few)s + 1) posts),
       count(*), count(*) FILTER (WHERE hour IS NULL OR hour < now() - interval '2 hours')
FROM (SELECT hour FROM stats_change ORDER BY id LIMIT %(many)s + 1) changes
"""


def catch_up() -> bool:
    """False if the sums lack more than the last few seconds, as after an import or a failure."""
    with batches.by_index(parts.PROBES):
        [(unfolded, posts, changes, old)] = sql.prepared(SIZES, {"few": FEW, "many": MANY})
    if max(unfolded, posts, changes) > FEW:
        return max(posts, old) <= FEW and changes <= MANY and _jobs_are_running()
    try:
        if unfolded:
            counts.refresh(wait=False)
        return not (unfolded or posts or changes) or tally.step() or _jobs_are_running()
    except DatabaseError as error:
        logger.warning("Statistics could not catch up (%s).", type(error).__name__)
        return False


def _jobs_are_running() -> bool:
    ages = jobs.ages()
    return not any(jobs.is_stale(job, ages[job]) for job in JOBS)
