from engagement import counts, days, ledger, rollup, viewers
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
def compact() -> None:
    days.merge()
    rollup.run()


@periodic
def tidy() -> None:
    viewers.forget_old_salts()
    forget_old_runs()
