"""Taking an action. Every caller goes through `take`, so none can skip a check or the log."""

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
from feed.moderation.actions import ACTIONS, Action
from feed.moderation.models import Decision, Entry, PendingAccount
from ranking.trending import trending

logger = logging.getLogger(__name__)

MAX_ITEMS = 10_000


class ActionResult(NamedTuple):
    decision: Decision | None  # None if the action applied to nothing.
    finished: bool  # False while the worker has the rest of it to do.


def may_take(action: Action, moderator: User) -> bool:
    return moderator.is_moderator and (moderator.is_superuser or not action.superusers_only)


def targets(action: Action, moderator: User, ids: Sequence[int]) -> QuerySet[Any]:
    """The given posts or accounts that the action applies to and this moderator may act on."""
    rows = action.model.objects.filter(action.applies_to, pk__in=ids, deleted_at=None)
    if action.kind == Decision.Kind.RECONCILE:
        return rows
    return rows.exclude(roles.out_of_reach(moderator, action.model))


def take(kind: str, *, moderator: User, ids: Sequence[int], reason: str) -> ActionResult:
    """Apply an action to those of `ids` that are its `targets`, and log each. Safe to repeat."""
    action = ACTIONS[kind]
    if not may_take(action, moderator):
        raise PermissionDenied
    if len(ids) > MAX_ITEMS:
        raise ValidationError(f"Choose at most {MAX_ITEMS:,} at a time.")
    reason = reports.clean_reason(reason)

    with batches.by_index():
        # FOR UPDATE on an account waits for its likes in flight. On a post it would block them.
        rows = targets(action, moderator, ids).order_by("pk")
        rows = rows.select_for_update(of=["self"], no_key=action.model is Post)
        changed = list(rows.values_list("pk", flat=True))
        if not changed:
            return ActionResult(None, finished=True)
        decision = log(action.kind, action.model, changed, moderator=moderator, reason=reason)
        action.change(changed, decision)
    try:
        return ActionResult(decision, finished=action.follow_up(changed) is not False)
    except OperationalError:
        # A timeout or a deadlock. The decision is committed, and the remaining work is stored.
        logger.warning("Decision %s is left for the worker to finish.", decision.pk, exc_info=True)
        return ActionResult(decision, finished=False)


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
    """Recompute trending now, if a decision since the last run has changed its input."""
    kinds = {action.kind for action in ACTIONS.values() if action.reranks}
    ranked_at = trending.page(limit=1).computed_at
    latest = Decision.objects.order_by("-pk").values_list("kind", "created_at")[:100]
    outdated = ranked_at and any(kind in kinds and at > ranked_at for kind, at in latest)
    if outdated and not PendingAccount.objects.exists():
        counts.refresh()
        trending.recompute()


def still_in_force(decision: Decision) -> list[int]:
    """The ids that an undo applies to: those that no later decision of this kind includes."""
    column = "post_id" if ACTIONS[decision.kind].model is Post else "account_id"
    again = Entry.objects.filter(kind=decision.kind, pk__gt=OuterRef("pk"))
    entries = decision.entries.exclude(Exists(again.filter(**{column: OuterRef(column)})))
    return list(entries.values_list(column, flat=True))
