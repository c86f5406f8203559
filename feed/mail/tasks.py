from engagement.storage.jobs import periodic
from feed.mail import delivery


@periodic
def send() -> None:
    delivery.send_due()
