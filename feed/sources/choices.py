"""The order of a reader's likes and unlikes of an item, which may arrive late or twice."""

from collections.abc import Sequence
from datetime import UTC, datetime

from django.db import transaction
from django.utils import timezone

from engagement import likes
from engagement.likes import Intent, LikeResult
from engagement.storage import sql

FIRST, LAST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)

# It also locks each pair, in the order that likes are locked in. It returns those that no later
# choice is known of, each with the time that it had before.
NOTE = """
INSERT INTO sources_lastchoice AS last (user_id, post_id, at)
SELECT * FROM unnest(%(users)s::bigint[], %(posts)s::bigint[], %(times)s::timestamptz[])
ORDER BY 1, 2
ON CONFLICT (user_id, post_id) DO UPDATE SET at = excluded.at WHERE excluded.at >= last.at
RETURNING user_id, post_id, (
    SELECT at FROM sources_lastchoice WHERE (user_id, post_id) = (last.user_id, last.post_id)
)
"""


def in_order(intents: Sequence[Intent], *, now: datetime) -> list[Intent]:
    """The intents by their times, without those that a later one has overtaken already.

    One that has no time is never overtaken. Call it as `likes.apply` is called, just before.
    """
    if not intents:
        return []
    ordered = sorted(intents, key=lambda intent: intent.at or now)
    latest = {intent[:2]: intent.at or now for intent in ordered}
    users, posts = map(sql.array, zip(*latest, strict=True))
    times = sql.times(list(latest.values()))
    rows = sql.rows(NOTE, {"users": users, "posts": posts, "times": times})
    since = {(user_id, post_id): at or FIRST for user_id, post_id, at in rows}
    return [
        intent._replace(at=None) if intent.at and intent.at > now else intent
        for intent in ordered
        if intent.at is None or intent.at >= since.get(intent[:2], LAST)
    ]


HOLD = """
SELECT (SELECT true FROM feed_user WHERE id = %(user)s FOR KEY SHARE)
   AND (SELECT true FROM feed_post WHERE id = %(post)s FOR KEY SHARE)
"""


def press(*, source: str, user_id: int, post_id: int, liked: bool) -> LikeResult:
    """`likes.add` or `likes.remove`, in a way that no older event from the backend can undo."""
    with transaction.atomic():
        if sql.prepared(HOLD, {"user": user_id, "post": post_id}) == [(True,)]:
            in_order([Intent(user_id, post_id, liked)], now=timezone.now())
    return (likes.add if liked else likes.remove)(user_id=user_id, post_id=post_id, source=source)
