"""Likes, unlikes and views that a source's backend reports under its own ids.

New readers and items are committed first, so a batch holds no lock while it waits for another's.
The rest is one transaction, which locks in the order that `feed.counting.events` does.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from engagement import counts, likes, rollup, viewers, views, visibility
from engagement.storage import sql
from engagement.viewers import Viewer
from feed.counting import events as batch
from feed.counting.events import BadEvent, BatchResult
from feed.sources import choices, ids, items, moments, readers

NO_READER = "This reader is suspended, or is being forgotten."
NO_ITEM = "This item is hidden, or is being deleted."


class Event(NamedTuple):
    type: str
    item: str
    reader: str  # One of these two is empty.
    viewer: str
    at: datetime | None


def apply(source: str, events: Sequence[Any]) -> BatchResult:
    """Give these decoded JSON values their effect, in the order of their times.

    A like or an unlike that a later one has overtaken is unchanged, whichever batch brought that.
    """
    now = timezone.now()
    readable, reasons = batch.read_each(events, _read, now)
    user_ids = readers.ensure(source, {each.reader for each in readable.values() if each.reader})
    post_ids = _ensure_items(source, readable.values(), now)

    with transaction.atomic():
        accounts, visible, salt = _lock(source, user_ids.values(), post_ids.values())
        summed = rollup.summed(
            {
                (post_ids[e.item], e.at.date())
                for e in readable.values()
                if e.at and e.type == "view"
            }
        )
        intents, seen, times = [], [], []
        for index, (kind, item, reader, viewer, at) in readable.items():
            post_id, user_id, day = post_ids[item], user_ids.get(reader, 0), (at or now).date()
            if post_id not in visible:
                reasons[index] = NO_ITEM
            elif reader and user_id not in accounts:
                reasons[index] = NO_READER
            elif kind != "view":
                intents.append(likes.Intent(user_id, post_id, kind == "like", at))
            elif (post_id, day) in summed:
                reasons[index] = rollup.SUMMED
            else:
                who = accounts.get(user_id) or viewers.vouched(name=viewer, day=day, salt=salt)
                seen.append((post_id, who))
                times.append(at)
        changed = likes.apply(choices.in_order(intents, now=now))
        changed += views.record(seen, now=now, source=source, times=times)
    if changed or intents:
        counts.publish(list(visible))
    return batch.result(events, changed, reasons)


def _read(event: dict[str, Any], now: datetime) -> Event:
    item, reader, at = event.get("item"), event.get("reader"), event.get("at")
    if not ids.is_valid(item):
        raise BadEvent(f"`item` is {ids.RULE}.")
    viewer = batch.read_viewer(event, in_place_of="reader")
    if not (viewer or ids.is_valid(reader)):
        raise BadEvent(f"`reader` is {ids.RULE}. A view may have a `viewer` instead.")
    if at is not None and not (at := moments.read(at, now)):
        raise BadEvent(f"`at` is {moments.RULE}.")
    return Event(event["type"], item, reader or "", viewer or "", at)


def _ensure_items(source: str, events: Collection[Event], now: datetime) -> dict[str, int]:
    """An item that arrives with its history is as old as that, and is not ranked as new."""
    since: dict[str, datetime] = {}
    for event in events:
        if event.at:
            since[event.item] = min(event.at, since.get(event.item, now))
    return items.ensure(source, {event.item for event in events}, since=since)


LOCK_READERS = """
SELECT id, viewer_key FROM feed_user WHERE id = ANY(%(users)s::bigint[]) AND is_active
ORDER BY id FOR KEY SHARE
"""
LOCK_ITEMS = f"""
SELECT ARRAY(
    SELECT id FROM feed_post post WHERE id = ANY(%(posts)s::bigint[])
    AND {visibility.ITEM} IS TRUE ORDER BY id FOR KEY SHARE
), viewer_salt FROM feed_source WHERE name = %(source)s
"""


def _lock(
    source: str, user_ids: Collection[int], post_ids: Collection[int]
) -> tuple[dict[int, Viewer], set[int], str]:
    """The active readers, the visible items, and the salt for the source's viewers."""
    rows = sql.rows(LOCK_READERS, {"users": sql.array(user_ids)}) if user_ids else []
    accounts = {user_id: viewers.account(user_id=user_id, key=key) for user_id, key in rows}
    [(visible, salt)] = sql.rows(LOCK_ITEMS, {"posts": sql.array(post_ids), "source": source})
    return accounts, set(visible), salt
