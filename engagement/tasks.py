from engagement import counts, ledger, patrol, viewers
from engagement.jobs import periodic
from engagement.reconcile import forget_old_runs


@periodic
def refresh() -> None:
    if counts.refresh():
        ledger.vacuum()


@periodic
def reconcile() -> None:
    patrol.take_turn()


@periodic
def tidy() -> None:
    viewers.forget_old_salts()
    forget_old_runs()
