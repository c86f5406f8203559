from engagement.storage.jobs import periodic
from feed.notifications import delivery, digests


@periodic
def deliver() -> None:
    delivery.deliver()


@periodic
def mail() -> None:
    digests.send_due()


@periodic
def tidy() -> None:
    delivery.prune()
