from engagement import counts, ledger, viewers
from engagement.reconcile import schedule
from engagement.reconcile.runs import forget_old_runs
from engagement.storage.jobs import periodic


@periodic
def refresh() -> None:
    if counts.refresh():
        ledger.vacuum()


@periodic
def reconcile() -> None:
    schedule.take_turn()


@periodic
def tidy() -> None:
    viewers.forget_old_salts()
    forget_old_runs()
