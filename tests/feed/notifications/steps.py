"""What members do, and what they are then told."""

from engagement import ledger
from engagement.models import LedgerEntry
from feed.notifications import delivery, inbox
from feed.notifications.models import Recheck
from feed.posts import posts
from tests import factories


def run_jobs():
    ledger.fold()
    delivery.deliver(seconds=60)


def write(body="Hello", *, by=None, to=None, **options):
    author = by or factories.user()
    return posts.create(author_id=author.pk, body=body, reply_to=to and to.pk, **options)


def listed(user):
    """The member's first page as it stands, with which the badge must agree once the jobs end."""
    notices, _ = inbox.page(reader_id=user.pk)
    if not (LedgerEntry.objects.exclude(likes=0).exists() or Recheck.objects.exists()):
        assert inbox.count_unread(user.pk) == sum(not notice.read for notice in notices)
    return notices


def lines(user):
    """Each line's kind, count and whether it is unread, once the jobs have run."""
    run_jobs()
    return [(notice.kind, notice.count, not notice.read) for notice in listed(user)]


def read(user):
    run_jobs()
    inbox.mark_read(reader_id=user.pk)


def names(notice):
    return [actor.username for actor in notice.actors]
