from engagement.storage.jobs import periodic
from feed.joining import emails, mailings


@periodic
def invite() -> None:
    mailings.send_due()
    emails.forget_old_requests()
