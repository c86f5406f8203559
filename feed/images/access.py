"""Who may see an image. Nothing is cached, so a change holds from the next request."""

from collections.abc import Callable

from engagement import visibility
from engagement.storage import sql
from feed.models import User

# The owner is read too: a suspension or a deletion reaches an account's posts in batches.
FIND = f"""
SELECT stem, owner_id, owner.is_active, is_avatar OR post_id IS NOT NULL,
       is_avatar OR {visibility.READABLE}, held_for <> ''
FROM images_image image
JOIN feed_user owner ON owner.id = owner_id
LEFT JOIN feed_post post ON post.id = post_id
WHERE key = %(key)s AND owner.deleted_at IS NULL AND post.deleted_at IS NULL
"""


def find(key: str, *, reader: Callable[[], User | None]) -> str | None:
    """The stem of the image's files, if it is within reach. A public one asks for no `reader`."""
    for stem, owner_id, active, published, readable, held in sql.prepared(FIND, {"key": key}):
        if active and readable:
            return stem
        if not (user := reader()):
            return None
        if (user.pk == owner_id and (held or not published)) or (published and user.is_moderator):
            return stem
    return None
