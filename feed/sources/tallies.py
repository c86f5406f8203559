"""Items' counts, and one reader's hearts, by the source's own ids."""

from collections.abc import Sequence
from typing import TypedDict

from engagement import counts, visibility
from engagement.storage import sql
from feed.sources import ids

MAX_ITEMS = 100
NOTHING = counts.Counts(0, 0, "live")


class Tally(TypedDict):
    item: str
    like_count: int
    view_count: int
    liked: bool


# IS TRUE keeps a plan that was made for a few items from reading them all by `item_latest`.
TALLIES = f"""
SELECT external_id, id, (
    SELECT true FROM engagement_like WHERE post_id = found.id AND user_id = (
        SELECT id FROM feed_user WHERE external_id = %(reader)s AND source_id = %(source)s
    )
) IS NOT NULL
FROM {ids.WANTED}, LATERAL (
    SELECT id FROM feed_post post
    WHERE external_id = wanted.external_id AND source_id = %(source)s
      AND {visibility.ITEM} IS TRUE LIMIT 1
) found
"""


def read(source: str, items: Sequence[str], *, reader: str | None = None) -> list[Tally]:
    """Display counts, in the order asked for. An item that is unknown or hidden has zeros."""
    rows = sql.prepared(TALLIES, ids.bind(source, items) | {"reader": reader})
    numbers = counts.for_list([post_id for _, post_id, _ in rows])
    found = {item: (numbers[post_id], liked) for item, post_id, liked in rows}
    tallies = []
    for item in items:
        count, liked = found.get(item, (NOTHING, False))
        tallies.append(
            Tally(item=item, like_count=count.likes, view_count=count.views, liked=liked)
        )
    return tallies
