"""Telling members what moderators decided. Nothing here knows which moderator it was."""

from collections.abc import Iterable

from engagement.storage import sql

# Skips deleted accounts. The order is the one in which moderators lock accounts.
ADD = """
INSERT INTO notifications_notification (recipient_id, kind, post_id, summary, message)
SELECT DISTINCT recipient_id, 'moderation', post_id, %(summary)s, %(message)s
FROM unnest(%(recipients)s::bigint[], %(posts)s::bigint[]) told (recipient_id, post_id)
WHERE (SELECT deleted_at IS NULL FROM feed_user WHERE id = recipient_id)
ORDER BY recipient_id, post_id
"""


def notify(
    recipients: Iterable[tuple[int, int | None]], *, summary: str, message: str = ""
) -> None:
    """Tell each account, about its post if one is paired with it. Call it in the transaction.

    `summary` is a fixed sentence, such as "A moderator hid your post." A post that is out of sight
    is shown only to its author, and a deleted one to nobody.
    """
    pairs = list(recipients)
    parameters = {
        "recipients": sql.array(user_id for user_id, _ in pairs),
        "posts": sql.array(post_id or 0 for _, post_id in pairs),
    }
    sql.rows(ADD, parameters | {"summary": summary, "message": message})
