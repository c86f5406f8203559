from engagement.storage.jobs import periodic
from feed.moderation import bursts, decisions, recounts, suspension


@periodic
def catch_up() -> None:
    suspension.catch_up()
    decisions.rerank()
    recounts.catch_up()


@periodic
def watch() -> None:
    bursts.search()
