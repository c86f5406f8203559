from engagement.storage.jobs import periodic
from feed.images import files, uploads


@periodic
def sweep() -> None:
    uploads.expire()
    files.sweep()
