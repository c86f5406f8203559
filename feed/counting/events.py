"""Likes, unlikes and views that a trusted backend reports for many readers at once.

A batch is one transaction of a few statements, however many events it holds. It locks accounts,
then posts, then likes, then views, each in a fixed order, so batches that overlap each other, a
suspension or a single like may wait, but never deadlock.
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypedDict, TypeGuard, TypeVar

from django.db import transaction
from django.utils import timezone

from engagement import counts, likes, viewers, views, visibility
from engagement.storage import sql
from engagement.viewers import Viewer
from feed.models import MAX_USERNAME, USERNAME_PATTERN

MAX_EVENTS = 1_000
MAX_VIEWER = 200
TYPES = ("like", "unlike", "view")

NO_ACCOUNT = "There is no such account, or it is suspended."
NO_POST = "There is no such post."
BLOCKED = "The post's author has blocked this account."

_USERNAME = re.compile(USERNAME_PATTERN)

T = TypeVar("T")


class Rejection(TypedDict):
    index: int
    reason: str


class BatchResult(TypedDict):
    changed: int
    unchanged: int
    rejected: list[Rejection]


class Event(NamedTuple):
    type: str
    post_id: int
    who: str | Viewer  # A username in upper case, or a reader who has no account here.


class BadEvent(Exception):
    """An event is rejected. The message tells the client why."""


def apply(events: Sequence[Any]) -> BatchResult:
    """Give these decoded JSON values the effect that they would have one by one, in order.

    Each is counted as changed, as unchanged or as rejected, and a rejected one affects no other.
    """
    now = timezone.now()
    readable, reasons = read_each(events, _read, now)

    with transaction.atomic():
        accounts = _lock_accounts({who for _, _, who in readable.values() if isinstance(who, str)})
        post_ids, blocked = _lock_posts(readable, accounts)
        intents, seen = [], []
        for index, (kind, post_id, who) in readable.items():
            reader = accounts.get(who) if isinstance(who, str) else who
            if reader is None:
                reasons[index] = NO_ACCOUNT
            elif post_id not in post_ids:
                reasons[index] = NO_POST
            elif index in blocked:
                reasons[index] = BLOCKED
            elif kind == "view":
                seen.append((post_id, reader))
            elif reader.user_id:
                intents.append(likes.Intent(reader.user_id, post_id, kind == "like"))
        changed = likes.apply(intents)
        changed += views.record(seen, now=now)
    # Liking a parked like changes nothing, but brings it back into the count.
    if changed or intents:
        counts.publish(list(post_ids))
    return result(events, changed, reasons)


def read_each(
    events: Sequence[Any], read: Callable[[dict[str, Any], datetime], T], now: datetime
) -> tuple[dict[int, T], dict[int, str]]:
    """By their indexes: what `read` makes of the good events, and why the others are rejected."""
    readable, reasons = {}, {}
    for index, event in enumerate(events):
        try:
            if not isinstance(event, dict):
                raise BadEvent("An event is a JSON object.")
            if event.get("type") not in TYPES:
                raise BadEvent("`type` is like, unlike or view.")
            readable[index] = read(event, now)
        except BadEvent as error:
            reasons[index] = str(error)
    return readable, reasons


def read_viewer(event: dict[str, Any], *, in_place_of: str) -> str | None:
    """The backend's name for a reader who has no account here, if the event has one."""
    if (viewer := event.get("viewer")) is None:
        return None
    if event["type"] != "view" or event.get(in_place_of) is not None:
        raise BadEvent(f"Only a view can have a `viewer`, and then in place of `{in_place_of}`.")
    if not (isinstance(viewer, str) and 0 < len(viewer) <= MAX_VIEWER):
        raise BadEvent(f"`viewer` is a string of 1 to {MAX_VIEWER} characters.")
    return viewer


def result(events: Sequence[Any], changed: int, reasons: dict[int, str]) -> BatchResult:
    return BatchResult(
        changed=changed,
        unchanged=len(events) - len(reasons) - changed,
        rejected=[Rejection(index=index, reason=reasons[index]) for index in sorted(reasons)],
    )


def is_id(value: Any) -> TypeGuard[int]:
    """Whether a JSON value could be an id. To Python, `true` is a number too."""
    return type(value) is int and 0 < value <= sql.MAX_ID


def _read(event: dict[str, Any], now: datetime) -> Event:
    kind, post_id, user = event["type"], event.get("post"), event.get("user")
    if not is_id(post_id):
        raise BadEvent(f"`post` is a whole number from 1 to {sql.MAX_ID}.")
    if viewer := read_viewer(event, in_place_of="user"):
        return Event(kind, post_id, viewers.relayed(name=viewer, now=now))
    if not isinstance(user, str):
        raise BadEvent("`user` is a username. A view may have a `viewer` instead.")
    if len(user) > MAX_USERNAME or not _USERNAME.fullmatch(user):
        raise BadEvent(NO_ACCOUNT)
    return Event(kind, post_id, user.upper())


# In id order, as a suspension of several accounts takes them.
LOCK_ACCOUNTS = """
SELECT upper(username), id, viewer_key FROM feed_user
WHERE upper(username) = ANY(string_to_array(%(names)s, ' ')) AND is_active
ORDER BY id FOR KEY SHARE
"""


def _lock_accounts(names: set[str]) -> dict[str, Viewer]:
    """The active accounts by name. A suspension or deletion now waits for this transaction."""
    rows = sql.rows(LOCK_ACCOUNTS, {"names": " ".join(names)}) if names else []
    return {name: viewers.account(user_id=user_id, key=key) for name, user_id, key in rows}


LOCK_POSTS = f"""
SELECT ARRAY(
    SELECT id FROM feed_post post WHERE id = ANY(%(posts)s::bigint[]) AND {visibility.READABLE}
    ORDER BY id FOR KEY SHARE
), ARRAY(
    SELECT index FROM unnest(%(indexes)s::int[], %(likers)s::bigint[], %(liked)s::bigint[])
        event (index, liker, liked)
    WHERE {visibility.by_id(visibility.blocks("post.author_id", "liker"), "liked")}
)
"""


def _lock_posts(events: dict[int, Event], accounts: dict[str, Viewer]) -> tuple[set[int], set[int]]:
    """The visible posts, and the indexes of the likes that their authors block.

    The posts cannot be purged until the commit, but can still be edited.
    """
    likers = {
        index: accounts[who].user_id or 0
        for index, (kind, _, who) in events.items()
        if kind == "like" and who in accounts
    }
    parameters = {
        "posts": sql.array({event.post_id for event in events.values()}),
        "indexes": sql.array(likers),
        "likers": sql.array(likers.values()),
        "liked": sql.array(events[index].post_id for index in likers),
    }
    [(post_ids, blocked)] = sql.rows(LOCK_POSTS, parameters)
    return set(post_ids), set(blocked)
