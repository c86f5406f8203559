"""Which posts a list shows, newest first. Any page costs about the same as the first.

The page size is written into each statement: as a parameter, it would have Postgres plan again on
every call. A bad cursor raises `ValidationError`.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError

from engagement import visibility
from engagement.storage import pagination, sql
from engagement.storage.pagination import PAGE_SIZE, Page

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# As far either side of the epoch as Python's dates reach, in microseconds.
MAX_TIME = 62_000_000_000 * 10**6

KEY = "id, (extract(epoch FROM created_at) * 1000000)::bigint, id"
OLDER = f"{visibility.LISTED} AND (created_at, id) < (%(time)s, %(id)s::bigint)"
OLDER_POST = f"{OLDER} AND {visibility.NOT_A_REPLY}"
NEWEST_FIRST = "ORDER BY post.created_at DESC, post.id DESC"

LATEST = f"SELECT {KEY} FROM feed_post post WHERE {{condition}} {NEWEST_FIRST} LIMIT {{rows}}"
TAGGED = f"""
SELECT {KEY} FROM (
    SELECT post_id AS id, created_at FROM feed_taggedpost
    WHERE tag = %(tag)s AND (created_at, post_id) < (%(time)s, %(id)s::bigint) AND {{listed}}
    ORDER BY created_at DESC, post_id DESC LIMIT {{rows}}
) post {NEWEST_FIRST}
"""


def latest(
    *,
    reader_id: int | None = None,
    author_id: int | None = None,
    external_id: str | None = None,
    source: str | None = None,
    tag: str | None = None,
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page:
    """The unfolded posts, or all that match the filters. A tag or external id finds replies too."""
    if source is not None and external_id is None:
        # No index lists a source's posts, and a small source would cost a scan of all the others.
        raise ValidationError({"source": "Give it together with external_id."})
    columns = {"author_id": author_id, "external_id": external_id, "source_id": source}
    filters = {column: value for column, value in columns.items() if value is not None}
    matches = "".join(f" AND {column} = %({column})s" for column in filters)
    if tag is not None and "/" in tag:  # Only an item's is spelled so: see `visibility.tag`.
        return pagination.page([], limit)
    if tag is not None:
        listed = visibility.by_id(visibility.LISTED + matches, "post_id")
        statement = TAGGED.format(listed=listed, rows=limit + 1)
    else:
        older = OLDER_POST if external_id is None else OLDER
        matches = matches or f" AND {visibility.NOT_FOLDED}"
        statement = LATEST.format(condition=older + matches, rows=limit + 1)
    parameters = filters | {"tag": tag} | _parameters(reader_id, cursor)
    return pagination.page(sql.prepared(statement, parameters), limit)


def replies_by(
    *, reader_id: int | None, author_id: int, cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page:
    condition = f"{OLDER} AND post.parent_id IS NOT NULL AND author_id = %(author)s"
    statement = LATEST.format(condition=condition, rows=limit + 1)
    parameters = {"author": author_id} | _parameters(reader_id, cursor)
    return pagination.page(sql.prepared(statement, parameters), limit)


# Reading on through everyone's posts is cheapest when the followed authors wrote a fair part of
# them. It gives up after about the work that the other way would take. The total of follows may
# lag or be missing, which changes only how soon.
WALK = f"""
SELECT {KEY} FROM (
    SELECT id, created_at, author_id FROM feed_post post WHERE {OLDER_POST} {NEWEST_FIRST}
    LIMIT 10 * greatest((
        SELECT following FROM feed_accounttotal WHERE user_id = %(reader)s::bigint
    ), 0)
) post
WHERE (
    author_id IN (SELECT followed_id FROM feed_follow WHERE follower_id = %(reader)s::bigint)
) IS TRUE
{NEWEST_FIRST} LIMIT {{rows}}
"""
# A page of n posts can only hold the n authors who posted last, so only those are read further.
MERGE = f"""
SELECT {KEY} FROM (
    SELECT followed_id FROM feed_follow, LATERAL (
        SELECT id, created_at FROM feed_post post WHERE author_id = followed_id AND {OLDER_POST}
        {NEWEST_FIRST} LIMIT 1
    ) post
    WHERE follower_id = %(reader)s::bigint {NEWEST_FIRST} LIMIT {{rows}}
) authors, LATERAL (
    SELECT id, created_at FROM feed_post post WHERE author_id = followed_id AND {OLDER_POST}
    {NEWEST_FIRST} LIMIT {{rows}}
) post
{NEWEST_FIRST} LIMIT {{rows}}
"""


def following(*, reader_id: int, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page:
    """Posts by the accounts that the reader follows."""
    parameters = _parameters(reader_id, cursor)
    rows = sql.prepared(WALK.format(rows=limit + 1), parameters)
    if len(rows) <= limit:
        rows = sql.prepared(MERGE.format(rows=limit + 1), parameters)
    return pagination.page(rows, limit)


LIKED = f"""
SELECT post_id, id FROM engagement_like
WHERE user_id = %(reader)s::bigint AND id < %(before)s::bigint
  AND {visibility.by_id(visibility.LISTED, "post_id")}
ORDER BY id DESC LIMIT {{rows}}
"""


def liked(*, reader_id: int, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page:
    """Posts that the reader likes, the latest like first."""
    parameters = {"reader": reader_id, "before": pagination.before_id(cursor)}
    return pagination.page(sql.prepared(LIKED.format(rows=limit + 1), parameters), limit)


def _parameters(reader_id: int | None, cursor: str | None) -> dict[str, Any]:
    time, post_id = pagination.position(cursor, MAX_TIME, sql.MAX_ID) if cursor else (MAX_TIME, 0)
    return {"reader": reader_id or 0, "time": EPOCH + timedelta(microseconds=time), "id": post_id}
