"""What still counts, as SQL that the job, the list and the mail all share.

It reads rows named `line` (a notification) and `event`. Each scalar subquery is one index probe.
"""

from engagement import visibility


def audible(actor_id: str) -> str:
    """The account is active, and is neither the recipient nor muted or blocked by them.

    Postgres would take `IS NULL` to be rare, and so a LIMIT on these rows for a costly query.
    """
    return f"""(
        {actor_id} <> line.recipient_id
        AND (SELECT is_active FROM feed_user WHERE id = {actor_id}) IS TRUE
        AND NOT coalesce((
            SELECT true FROM feed_mute
            WHERE user_id = line.recipient_id AND target_id = {actor_id} LIMIT 1
        ), false)
    )"""


def _readable(post_id: str) -> str:
    return f"{visibility.by_id(visibility.READABLE, post_id)} IS TRUE"


def _likes(user_id: str, post_id: str) -> str:
    """With `=`, where most accounts have few likes, Postgres may read all of this account's."""
    return f"""(
        SELECT true FROM engagement_like
        WHERE user_id = ANY(ARRAY[{user_id}]) AND post_id BETWEEN {post_id} AND {post_id}
        ORDER BY user_id, post_id LIMIT 1
    )"""


STANDS = f"""({audible("event.actor_id")} AND CASE line.kind
    WHEN 'like' THEN {_likes("event.actor_id", "event.post_id")}
    WHEN 'follow' THEN (
        SELECT true FROM feed_follow
        WHERE follower_id = event.actor_id AND followed_id = line.recipient_id
    )
    WHEN 'mention' THEN {_readable("event.post_id")} AND NOT coalesce((
        SELECT true FROM notifications_removedmention
        WHERE (post_id, recipient_id) = (event.post_id, line.recipient_id)
    ), false)
    ELSE {_readable("event.post_id")}
END IS TRUE)"""

# Likes, replies and mentions go out of sight with the post that they are about.
IN_SIGHT = f"(line.kind IN ('follow', 'moderation') OR {_readable('line.post_id')})"

# The post's live count, less the likes of the recipient and of those whom they mute.
LIKE_COUNT = f"""(
    (SELECT likes FROM engagement_live(ARRAY[line.post_id])) - (
        SELECT count(*) FILTER (WHERE {_likes("unheard.id", "line.post_id")}) FROM (
            SELECT target_id FROM feed_mute WHERE user_id = line.recipient_id
            UNION SELECT line.recipient_id
        ) unheard (id)
    )
)"""


def newest_events(limit: int, *, after: str = "0") -> str:
    """A query for the line's events that stand. The job keeps it from meeting many that do not.

    With `=`, a line that holds most events is planned as a walk back through everyone's.
    """
    return f"""
        SELECT event.id, event.actor_id, event.post_id FROM notifications_event event
        WHERE notification_id = ANY(ARRAY[line.id]) AND counted AND event.id > {after} AND {STANDS}
        ORDER BY notification_id DESC, event.id DESC LIMIT {limit}
    """


def unread(after: str = "line.read_through") -> str:
    """The line has an event that stands after this position, which is not before `read_through`."""
    return f"""(line.count > 0 AND line.position > line.read_through AND (
        line.kind = 'moderation'
        OR (SELECT true FROM ({newest_events(1, after=after)}) event) IS NOT NULL
    ))"""


# Whoever changes several lines locks them in this order.
LOCK_ORDER = "line.recipient_id, line.kind, line.post_id"
