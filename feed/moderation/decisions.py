"""Taking a measure. Every entrance comes through `take`, so none can skip a check or the log."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import OperationalError
from django.db.models import Exists, OuterRef, QuerySet

from engagement import counts
from engagement.storage import batches, sql
from feed.models import Post, User
from feed.moderation import reports, roles
from feed.moderation.actions import MEASURES, Measure
from feed.moderation.models import Decision, Entry, PendingAccount
from ranking.trending import trending

logger = logging.getLogger(__name__)

MAX_ITEMS = 10_000


class Outcome(NamedTuple):
    decision: Decision | None  # None if the measure applied to nothing.
    finished: bool  # False while the worker has the rest of it to do.


def may_take(measure: Measure, moderator: User) -> bool:
    return moderator.is_moderator and (moderator.is_superuser or not measure.superusers_only)


def targets(measure: Measure, moderator: User, ids: Sequence[int]) -> QuerySet[Any]:
    """Those of these posts or accounts that the measure would change, in this moderator's hands."""
    rows = measure.model.objects.filter(measure.applies_to, pk__in=ids, deleted_at=None)
    if measure.kind == Decision.Kind.RECONCILE:
        return rows
    return rows.exclude(roles.out_of_reach(moderator, measure.model))


def take(kind: str, *, moderator: User, ids: Sequence[int], reason: str) -> Outcome:
    """Apply a measure to those of `ids` that are its `targets`, and log each. Safe to repeat."""
    measure = MEASURES[kind]
    if not may_take(measure, moderator):
        raise PermissionDenied
    if len(ids) > MAX_ITEMS:
        raise ValidationError(f"Choose at most {MAX_ITEMS:,} at a time.")
    reason = reports.clean_reason(reason)

    with batches.by_index():
        # FOR UPDATE on an account waits for its likes in flight. On a post it would block them.
        rows = targets(measure, moderator, ids).order_by("pk")
        rows = rows.select_for_update(of=["self"], no_key=measure.model is Post)
        changed = list(rows.values_list("pk", flat=True))
        if not changed:
            return Outcome(None, finished=True)
        decision = log(measure.kind, measure.model, changed, moderator=moderator, reason=reason)
        measure.change(changed, decision)
    try:
        return Outcome(decision, finished=measure.follow_up(changed) is not False)
    except OperationalError:
        # A timeout or a deadlock. The decision stands, and what it left is on record.
        logger.warning("Decision %s is left for the worker to finish.", decision.pk, exc_info=True)
        return Outcome(decision, finished=False)


ADD_ENTRIES = """
INSERT INTO moderation_entry (decision_id, kind, moderator_id, post_id, account_id, label)
SELECT %(decision)s, %(kind)s, %(moderator)s, {items} WHERE id = ANY(%(ids)s::bigint[]) ORDER BY id
"""
POSTS = "id, author_id, left(coalesce(nullif(title, ''), body), 80) FROM feed_post"
ACCOUNTS = "NULL, id, username FROM feed_user"


def log(
    kind: str, model: type[Post] | type[User], ids: Sequence[int], *, moderator: User, reason: str
) -> Decision:
    """Record a decision, with an entry for each post or account."""
    decision = Decision.objects.create(
        kind=kind,
        moderator_id=moderator.pk,
        moderator_name=moderator.username,
        reason=reason,
        size=len(ids),
    )
    statement = ADD_ENTRIES.format(items=POSTS if model is Post else ACCOUNTS)
    names = {"decision": decision.pk, "kind": kind, "moderator": moderator.pk}
    sql.rows(statement, names | {"ids": sql.array(ids)})
    return decision


def rerank() -> None:
    """Work trending out ahead of its turn, if a decision has changed what it ranks on."""
    kinds = {measure.kind for measure in MEASURES.values() if measure.reranks}
    ranked_at = trending.page(limit=1).computed_at
    latest = Decision.objects.order_by("-pk").values_list("kind", "created_at")[:100]
    outdated = ranked_at and any(kind in kinds and at > ranked_at for kind, at in latest)
    if outdated and not PendingAccount.objects.exists():
        counts.refresh()
        trending.recompute()


def still_in_force(decision: Decision) -> list[int]:
    """What undoing a decision may touch: not an item that met the same measure again since."""
    column = "post_id" if MEASURES[decision.kind].model is Post else "account_id"
    again = Entry.objects.filter(kind=decision.kind, pk__gt=OuterRef("pk"))
    entries = decision.entries.exclude(Exists(again.filter(**{column: OuterRef(column)})))
    return list(entries.values_list(column, flat=True))
