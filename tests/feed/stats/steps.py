from datetime import timedelta

from django.utils import timezone

from engagement import ledger
from feed.stats import active, tally
from feed.stats.query import StatsQuery


def settle():
    """What the jobs do, to the end."""
    ledger.fold()
    tally.refresh(seconds=600)
    tally.recount_stale()
    active.recount()
    tally.prune()


def query(first=None, last=None, **more):
    given = {"from": first, "to": last, **more}
    asked = StatsQuery(data={name: value for name, value in given.items() if value})
    asked.is_valid(raise_exception=True)
    return asked.validated_data


def ago(days=0, **more):
    return timezone.now() - timedelta(days=days, **more)
