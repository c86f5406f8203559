"""Which accounts are newcomers, and how far each has come."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from engagement.storage import batches, sql
from feed.spam.models import Standing

# An account has a point for each day of its age, and more for each established member who likes
# something that it wrote. With enough points and days, it is a newcomer no longer.
POINTS_PER_LIKER = 3
POINTS_NEEDED = 30
DAYS_NEEDED = 7
# How many of its latest posts are looked at, and how many of the latest likes of each.
POSTS_READ = 30
LIKES_READ = 30


class Newcomer(NamedTuple):
    id: int
    joined_at: datetime
    likers: int

    def points(self, at: datetime) -> int:
        return self._days(at) + POINTS_PER_LIKER * self.likers

    def is_new(self, at: datetime) -> bool:
        return self.points(at) < POINTS_NEEDED or self._days(at) < DAYS_NEEDED

    def _days(self, at: datetime) -> int:
        return max((at - self.joined_at).days, 0)


# Age alone does not make an account established, so a ring gains nothing from its own likes.
ESTABLISHED = """(NOT signed_up OR is_staff OR is_superuser OR (
    SELECT trusted OR established FROM spam_standing WHERE account_id = account.id
) IS TRUE)"""
JOINED = f"SELECT created_at FROM feed_user account WHERE id = %(id)s::bigint AND NOT {ESTABLISHED}"
# `batches.under` explains the ANY.
LIKERS = f"""
SELECT count(DISTINCT user_id) FROM (
    SELECT id, visible FROM feed_post WHERE author_id = ANY(ARRAY[%(id)s::bigint])
    ORDER BY author_id DESC, created_at DESC LIMIT {POSTS_READ}
) post, LATERAL (
    SELECT user_id FROM engagement_like WHERE post_id = ANY(ARRAY[post.id]) AND post.visible
    ORDER BY post_id DESC, id DESC LIMIT {LIKES_READ}
) liked
WHERE (SELECT is_active AND {ESTABLISHED} FROM feed_user account WHERE id = user_id)
"""


def newcomer(account_id: int) -> Newcomer | None:
    """None if the rules do not apply. For an established account, that takes one lookup by key.

    Call it when the account writes. It records that an account has become established.
    """
    found = _unestablished(account_id)
    if found is None or found.is_new(timezone.now()):
        return found
    if found.likers:
        _store([account_id], established=True)
    return None


def is_new(account_id: int) -> bool:
    found = _unestablished(account_id)
    return found is not None and found.is_new(timezone.now())


def _unestablished(account_id: int) -> Newcomer | None:
    for (joined_at,) in sql.prepared(JOINED, {"id": account_id}):
        [(likers,)] = sql.rows(LIKERS, {"id": account_id})
        return Newcomer(account_id, joined_at, likers)
    return None


def set_trusted(account_ids: Sequence[int], trusted: bool) -> None:
    """A flag stays stored, and is out of the queue for as long as the account is trusted."""
    _store(account_ids, trusted=trusted)


def flag(account_id: int, reason: str) -> None:
    """Put the account in the moderators' queue. That changes nothing for the account."""
    _store([account_id], flagged_at=timezone.now(), flagged_for=reason)


def set_flagged_at(account_ids: Sequence[int], flagged_at: datetime | None) -> None:
    _store(account_ids, flagged_at=flagged_at)


def flagged() -> QuerySet[Standing]:
    return Standing.objects.filter(flagged_at__isnull=False, trusted=False, account__is_active=True)


def _store(account_ids: Sequence[int], **fields: object) -> None:
    Standing.objects.bulk_create(
        [Standing(account_id=pk, **fields) for pk in account_ids],
        update_conflicts=True,
        unique_fields=["account"],
        update_fields=list(fields),
        batch_size=batches.ROWS,
    )
