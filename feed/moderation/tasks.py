from engagement.storage.jobs import periodic
from feed.moderation import bursts, decisions, recounts, suspension
from feed.posts import first_page
from feed.spam import allowance, repeats


@periodic
def catch_up() -> None:
    suspension.catch_up()
    decisions.rerank()
    recounts.catch_up()
    first_page.fold()


@periodic
def watch() -> None:
    bursts.search()
    allowance.prune()
    repeats.prune()
