"""Finds each new like by its id, at no cost to the like.

Ids are handed out in order, but commit in any. A transaction locks the table before it takes an id,
so those that hold the lock after the sequence was read are the only ones that can still add a like
below that reading. A range of ids is therefore read at once, and again as those transactions end.
"""

from django.db.models import Q

from engagement.models import Like
from engagement.storage import batches, sql
from feed.notifications.models import LikeRange

LAST_ID = "SELECT coalesce(pg_sequence_last_value('engagement_like_id_seq'), 0)"
WRITERS = """
SELECT virtualtransaction FROM pg_locks
WHERE relation = 'engagement_like'::regclass AND mode = 'RowExclusiveLock'
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND pid IS DISTINCT FROM pg_backend_pid()
"""


def take() -> tuple[LikeRange | None, bool]:
    """The next range to read in this transaction, if any, and whether more may be waiting.

    The caller holds the job's lock, and must not mind meeting a like twice.
    """
    [(last_id,)] = sql.rows(LAST_ID)
    writers = [writer for (writer,) in sql.rows(WRITERS)]
    again = LikeRange.objects.filter(~Q(writers__contained_by=writers)).order_by("after").first()
    if again:
        again.writers = [writer for writer in again.writers if writer in writers]
        if again.writers:
            again.save()
        else:
            again.delete()
        return again, True

    rest, _ = LikeRange.objects.get_or_create(through=None, defaults={"after": 0})
    if rest.after == last_id:
        return None, False
    ids = Like.objects.filter(pk__gt=rest.after, pk__lt=last_id).order_by("pk")
    through = min(
        ids.values_list("pk", flat=True)[batches.ROWS - 1 : batches.ROWS], default=last_id
    )
    new = LikeRange(after=rest.after, through=through, writers=writers)
    if writers:
        new.save()
    rest.after = through
    rest.save()
    return new, through < last_id
