"""The job that groups events into notifications, and keeps their counts.

Each step is a transaction under one lock, and its pending work is rows, so it can stop anywhere.
"""

import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from engagement.storage import batches, sql
from feed.notifications import like_ranges
from feed.notifications.conditions import IN_SIGHT, LIKE_COUNT, LOCK_ORDER, STANDS
from feed.notifications.models import Recheck

KEEP = timedelta(days=90)


def deliver(seconds: float = 4) -> None:
    """Bring notifications up to date, working for at most about this long."""
    steps = partial(_run, ADD_PENDING), _add_likes, partial(_run, RECHECK_EVENTS), _recheck_likes
    _repeat(steps, seconds)


def prune(seconds: float = 30) -> None:
    """Forget the events, and then the notifications, that are older than KEEP."""
    for statement in (PRUNE_EVENTS, PRUNE_NOTIFICATIONS):
        _repeat([partial(_run, statement, keep=KEEP)], seconds)


def _repeat(steps: Sequence[Callable[[], bool]], seconds: float) -> None:
    """Let the steps take turns. Each says whether it has more to do."""
    deadline = time.monotonic() + seconds
    while (steps := [step for step in steps if _alone(step)]) and time.monotonic() < deadline:
        pass


@batches.by_index()
def _alone(step: Callable[[], bool]) -> bool:
    sql.lock("notifications")
    return step()


def _take(queue: str, condition: str = "true") -> str:
    return f"""taken AS (
        DELETE FROM {queue} WHERE id = ANY(ARRAY(
            SELECT id FROM {queue} WHERE {condition} ORDER BY id LIMIT %(rows)s
        )) RETURNING *
    )"""


def _run(statement: str, **parameters: Any) -> bool:
    """Run a statement that counts what it has `taken`. True if that was a full batch."""
    counting = f"{statement} SELECT count(*) FROM taken"
    [(taken,)] = sql.rows(counting, {"rows": batches.ROWS, **parameters})
    return taken >= batches.ROWS


# Adds the rows of `taken`. An event that is known keeps its id, so its line does not turn unread.
ADD = f"""
arrived AS MATERIALIZED (
    SELECT line.*, event.actor_id, event.post_id AS source_id, known.id AS known_id
    FROM (
        SELECT recipient_id, kind, about_id, actor_id, post_id, min(id) AS nth FROM taken
        GROUP BY 1, 2, 3, 4, 5
    ) event
    CROSS JOIN LATERAL (SELECT event.recipient_id, event.kind, event.about_id AS post_id) line
    LEFT JOIN LATERAL (
        SELECT id, counted FROM notifications_event
        WHERE (actor_id, post_id) = (event.actor_id, event.post_id) AND notification_id = (
            SELECT id FROM notifications_notification WHERE kind <> 'moderation'
            AND (post_id, kind, recipient_id) = (line.post_id, line.kind, line.recipient_id)
        ) LIMIT 1
    ) known ON true
    WHERE CASE WHEN known.counted THEN false ELSE {STANDS} AND (
        SELECT deleted_at IS NULL FROM feed_user WHERE id = line.recipient_id
    ) END
    ORDER BY nth
), numbered AS (
    SELECT *, coalesce(known_id, nextval('notifications_event_id_seq')) AS id FROM arrived
), lines AS (
    INSERT INTO notifications_notification AS old (recipient_id, kind, post_id, count, position)
    SELECT {LOCK_ORDER}, count(*), max(id) FROM numbered line GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    ON CONFLICT (post_id, kind, recipient_id) WHERE kind <> 'moderation' DO UPDATE SET
        count = old.count + excluded.count,
        position = greatest(old.position, excluded.position),
        updated_at = CASE WHEN excluded.position > old.position
                          THEN excluded.updated_at ELSE old.updated_at END
    RETURNING id, recipient_id, kind, post_id
), events AS (
    INSERT INTO notifications_event (id, notification_id, kind, actor_id, post_id)
    -- A full join is never a nested loop, which would compare every event with every line.
    SELECT numbered.id, lines.id, kind, actor_id, source_id
    FROM numbered FULL JOIN lines USING (recipient_id, kind, post_id)
    ON CONFLICT (id) DO UPDATE SET counted = true
)
"""
ADD_PENDING = f"WITH {_take('notifications_pendingevent')}, {ADD}"
ADD_LIKES = f"""
WITH taken AS (
    SELECT id, author_id AS recipient_id,
           'like'::varchar AS kind, post_id AS about_id, user_id AS actor_id, post_id
    FROM engagement_like, LATERAL (
        SELECT author_id, unlisted FROM feed_post WHERE id = post_id LIMIT 1
    ) post
    WHERE id > %(after)s AND id <= %(through)s AND quiet IS NOT TRUE AND NOT unlisted
), {ADD}
"""


def _add_likes() -> bool:
    due, more = like_ranges.take()
    if due:
        _run(ADD_LIKES, after=due.after, through=due.through)
    return more


def _set_counts(count: str) -> str:
    """Update the lines whose ids are in `changes`, whose row the expression may use."""
    return f"""recounted AS (
        UPDATE notifications_notification line SET count = {count} FROM (
            SELECT changes.* FROM changes JOIN notifications_notification line USING (id)
            ORDER BY {LOCK_ORDER} FOR NO KEY UPDATE OF line
        ) changes WHERE line.id = changes.id
    )"""


def _keys(of: str) -> str:
    return f"ANY(ARRAY(SELECT DISTINCT key FROM taken WHERE of = '{of}'))"


RECHECK_EVENTS = f"""
WITH {_take("notifications_recheck", "of IN ('actor', 'post')")}, flipped AS (
    UPDATE notifications_event event SET counted = NOT counted
    WHERE id = ANY(ARRAY(
        SELECT id FROM notifications_event WHERE kind <> 'like' AND actor_id = {_keys("actor")}
        UNION SELECT id FROM notifications_event WHERE kind <> 'like' AND post_id = {_keys("post")}
    )) AND counted <> (
        SELECT {STANDS} FROM notifications_notification line WHERE id = event.notification_id
    )
    RETURNING notification_id, counted
), changes AS (
    SELECT notification_id AS id, sum(CASE WHEN counted THEN 1 ELSE -1 END) AS events
    FROM flipped GROUP BY 1
), {_set_counts("count + changes.events")}
"""
# Nothing says which like was taken back, and looking would cost as much as the post is popular.
# The number comes from the post's own count, so only the events that a reader would have to step
# over are dropped: those after the newest one that stands, a batch at a time.
RECHECK_LIKES = f"""
WITH {_take("notifications_recheck", "of IN ('likes', 'mutes')")}, lines AS MATERIALIZED (
    SELECT id, post_id, count, coalesce(kept_id, 0) AS kept_id, unfinished,
           CASE WHEN {IN_SIGHT} THEN greatest({LIKE_COUNT}, 0) ELSE 0 END AS likes
    FROM notifications_notification line LEFT JOIN LATERAL (
        SELECT id, nth > %(rows)s FROM (
            SELECT *, row_number() OVER (ORDER BY notification_id DESC, id DESC) AS nth
            FROM notifications_event WHERE notification_id = ANY(ARRAY[line.id]) AND counted
            ORDER BY notification_id DESC, id DESC
        ) event WHERE nth > %(rows)s OR {STANDS} LIMIT 1
    ) newest (kept_id, unfinished) ON true
    WHERE id = ANY(ARRAY(
        SELECT id FROM notifications_notification WHERE kind = 'like' AND post_id = {_keys("likes")}
        UNION
        SELECT unnest(ARRAY(
            SELECT id FROM notifications_notification WHERE kind = 'like' AND recipient_id = key
        )) FROM (SELECT DISTINCT key FROM taken WHERE of = 'mutes') recipients
    ))
), dropped AS (
    UPDATE notifications_event SET counted = false WHERE id = ANY(ARRAY(
        SELECT unnest(ARRAY(
            SELECT id FROM notifications_event
            WHERE notification_id = ANY(ARRAY[lines.id]) AND counted AND id > kept_id
            ORDER BY notification_id, id
        )) FROM lines
    ))
), requeued AS (
    INSERT INTO notifications_recheck (of, key) SELECT 'likes', post_id FROM lines WHERE unfinished
), changes AS (
    SELECT id, likes FROM lines WHERE likes <> count
), {_set_counts("changes.likes")}
"""


def _recheck_likes() -> bool:
    return _run(RECHECK_LIKES) or Recheck.objects.filter(of=Recheck.Of.LIKES).exists()


# The oldest events have the lowest ids, so their age needs no index.
PRUNE_EVENTS = f"""
WITH taken AS (
    DELETE FROM notifications_event
    WHERE id = ANY(ARRAY(SELECT id FROM notifications_event ORDER BY id LIMIT %(rows)s))
      AND created_at < now() - %(keep)s
    RETURNING *
), changes AS (
    SELECT notification_id AS id, count(*) AS events FROM taken
    WHERE counted AND kind <> 'like' GROUP BY 1
), {_set_counts("count - changes.events")}
"""
PRUNE_NOTIFICATIONS = """
WITH taken AS (
    DELETE FROM notifications_notification WHERE id = ANY(ARRAY(
        SELECT id FROM notifications_notification WHERE updated_at < now() - %(keep)s
        LIMIT %(rows)s FOR UPDATE SKIP LOCKED
    )) RETURNING id
)
"""
