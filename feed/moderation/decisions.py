"""Taking an action. Every caller goes through `take`, so none can skip a check or the log."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import OperationalError
from django.db.models import Exists, OuterRef, QuerySet

from engagement import counts, replies
from engagement.storage import batches, sql
from feed.accounts import superusers
from feed.images.models import Image
from feed.models import ApiToken, IdempotencyKey, Post, User
from feed.moderation import notices, reports, roles
from feed.moderation.actions import ACTIONS, REPORTS, Action, Target
from feed.moderation.models import Decision, Entry, PendingAccount
from feed.notifications.decisions import notify
from feed.posts import posts
from ranking.trending import trending

logger = logging.getLogger(__name__)

MAX_ITEMS = 10_000


class ActionResult(NamedTuple):
    decision: Decision | None  # None if the action applied to nothing.
    finished: bool  # False while the worker has the rest of it to do.
    still_open: int = 0  # Posts with reports or a burst that the moderator had not seen.


def may_take(action: Action, moderator: User) -> bool:
    return moderator.is_moderator and (moderator.is_superuser or not action.superusers_only)


def targets(action: Action, moderator: User, ids: Sequence[int]) -> QuerySet[Any]:
    """The given posts or accounts that the action applies to and this moderator may act on."""
    rows: QuerySet[Any] = action.model.objects.filter(action.applies_to, pk__in=action.resolve(ids))
    if action.model is ApiToken:
        return rows
    if action.model is not Image:
        rows = rows.filter(deleted_at=None, unlisted=False)
    if action.any_author:
        return rows
    return rows.exclude(roles.out_of_reach(moderator, action.model))


def take(
    kind: str,
    *,
    moderator: User,
    ids: Sequence[int],
    reason: str,
    message: str = "",
    last_seen: Mapping[int, int] | None = None,
    key: str | None = None,
    undoing: Decision | None = None,
) -> ActionResult:
    """Apply an action to those of `ids` that are its `targets`, and log each. Safe to repeat.

    `last_seen` has, by post, the last report or like that the moderator was shown. Later ones stay
    in their queue. A `key` that has already made a decision makes no other. The members affected
    get the `message`, and never the `reason`. `undoing` a decision also reopens the reports that it
    closed. Raises `ValidationError` if the site would be left with no superuser.
    """
    action = ACTIONS[kind]
    if not may_take(action, moderator):
        raise PermissionDenied
    if len(ids) > MAX_ITEMS:
        raise ValidationError(f"Choose at most {MAX_ITEMS:,} at a time.")
    reason = reports.clean_reason(reason)

    with batches.by_index():
        changed = _lock_targets(action, moderator, ids)
        seen = {pk: (last_seen or {}).get(pk, sql.MAX_ID) for pk in changed}
        if action.closes and not action.change:
            # Closing is all that it does, so it skips a post where everything is new.
            waiting = action.closes.id_ranges(changed)
            changed = [pk for pk, (first, _) in waiting.items() if first <= seen[pk]]
        if not changed or (key and is_repeat(moderator, key)):
            return ActionResult(None, finished=True, still_open=_still_open(action, list(seen)))
        decision = log(
            action.kind, action.model, changed, moderator=moderator, reason=reason, message=message
        )
        closing = {pk: seen[pk] for pk in changed}
        if action.notice:
            notices.tell_affected(decision, action.notice)
        if action.reporters_notice:
            notify(reports.reporters(closing), summary=action.reporters_notice)
        if action.change:
            action.change(changed, decision)
        if reopens(action, undoing):
            reports.reopen(changed, by=undoing)
        if action.closes:
            action.closes.close(closing, decision)
        still_open = _still_open(action, list(seen))
    try:
        finished = action.follow_up(changed) is not False
    except OperationalError:
        # A timeout or a deadlock. The decision is committed, and the remaining work is stored.
        logger.warning("Decision %s is left for the worker to finish.", decision.pk, exc_info=True)
        finished = False
    return ActionResult(decision, finished, still_open)


def _lock_targets(action: Action, moderator: User, ids: Sequence[int]) -> list[int]:
    # One decision at a time: each locks the accounts that it notifies, which another may suspend.
    sql.lock("decisions")
    if action.ends_access:
        superusers.hold()
    rows = targets(action, moderator, ids).order_by("pk")
    if action.model is Post:
        replies.pause(action.resolve(ids))
    elif action.model is Image:
        # An edit locks the post before its images.
        post_ids = list(rows.values_list("post_id", flat=True))
        replies.pause(post_ids)
        posts.lock(Post.objects.filter(pk__in=post_ids))
    # FOR UPDATE on an account waits for its likes in flight. On a post it would block them.
    rows = rows.select_for_update(of=["self"], no_key=action.model is Post)
    locked = list(rows.values_list("pk", flat=True))
    if action.ends_access:
        superusers.check_one_remains(without=locked)
    return locked


def reopens(action: Action, undoing: Decision | None) -> bool:
    if undoing:
        return ACTIONS[undoing.kind].closes is REPORTS
    return action.kind == Decision.Kind.REOPEN


def is_repeat(moderator: User, key: str) -> bool:
    """Record a form's key in this transaction. True if an earlier one has recorded it."""
    return not IdempotencyKey.objects.get_or_create(user_id=moderator.pk, key=f"admin {key}")[1]


def _still_open(action: Action, post_ids: Sequence[int]) -> int:
    if not action.closes or action.kind == Decision.Kind.DELETE_POST:
        return 0
    return len(action.closes.id_ranges(post_ids))


ADD_ENTRIES = """
INSERT INTO moderation_entry (decision_id, kind, moderator_id, post_id, account_id, label)
SELECT %(decision)s, %(kind)s, %(moderator)s, {items} WHERE id = ANY(%(ids)s::bigint[]) ORDER BY id
"""
IMAGE_LABEL = "concat_ws(': ', 'Image', nullif(alt, ''))"
ENTRY_COLUMNS = {
    # The label is the one that `formatting.label` gives.
    Post: f"""id, author_id, left(coalesce(nullif(title, ''), nullif(body, ''), (
        SELECT {IMAGE_LABEL} FROM images_image WHERE post_id = post.id ORDER BY position LIMIT 1
    ), 'Image'), 80) FROM feed_post post""",
    Image: f"post_id, owner_id, left({IMAGE_LABEL}, 80) FROM images_image",
    User: "NULL, id, username FROM feed_user",
    ApiToken: "NULL, user_id, hint || '…' FROM feed_apitoken",
}


def log(
    kind: str, model: Target, ids: Sequence[int], *, moderator: User, reason: str, message: str = ""
) -> Decision:
    """Record a decision, with an entry for each post, image, account or token."""
    decision = Decision.objects.create(
        kind=kind,
        moderator_id=moderator.pk,
        moderator_name=moderator.username,
        reason=reason,
        message=message,
        size=len(ids),
    )
    statement = ADD_ENTRIES.format(items=ENTRY_COLUMNS[model])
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


@batches.by_index()
def still_in_force(decision: Decision) -> list[int]:
    """The ids that an undo applies to: those that no later decision of its kind has replaced."""
    if decision.kind == Decision.Kind.DISMISS:
        post_ids: Any = decision.entries.values_list("post_id", flat=True)
        return list(reports.closed(list(post_ids), by=decision))
    column = "post_id" if ACTIONS[decision.kind].model is Post else "account_id"
    again = Entry.objects.filter(kind=decision.kind, pk__gt=OuterRef("pk"))
    entries = decision.entries.exclude(Exists(again.filter(**{column: OuterRef(column)})))
    return list(entries.values_list(column, flat=True))
