"""A source's items. Each is a post that only its source can reach."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

import orjson
from django.db import transaction

from engagement.storage import sql
from feed.models import Post
from feed.posts import posts, rendering
from feed.sources import ids, sources

MAX_ITEMS = 1_000
# A statement indexes the words that it stores, and must end within a request's time limit.
STEP_CHARACTERS = 250_000


def find(source: str, external_ids: Collection[str]) -> dict[str, int]:
    """The post of each of these items that exists, hidden or not."""
    return ids.find("feed_post", source, external_ids)


CREATE = """
INSERT INTO feed_post (
    author_id, source_id, unlisted, external_id, unclaimed,
    title, body, html, url, tags, given_tags, created_at
)
SELECT (SELECT id FROM feed_user WHERE username = %(author)s), %(source)s, true, external_id,
       %(unclaimed)s, coalesce(title, ''), coalesce(body, ''), coalesce(html, ''),
       coalesce(url, ''), coalesce(tags, '{{}}'), coalesce(tags, '{{}}'),
       coalesce(created_at, statement_timestamp())
FROM {given} ORDER BY external_id COLLATE "C"
ON CONFLICT (external_id, source_id) WHERE external_id IS NOT NULL DO NOTHING
RETURNING external_id, id
"""
GIVEN = """json_to_recordset(%(items)s) given (
    external_id text, title text, body text, html text, url text, tags varchar[],
    created_at timestamptz
)"""
CREATE_GIVEN = CREATE.format(given=GIVEN)
CREATE_BARE = CREATE.format(given=f"{ids.WANTED} LEFT JOIN {GIVEN} USING (external_id)")


def ensure(
    source: str,
    external_ids: Collection[str],
    *,
    unclaimed: bool = False,
    since: Mapping[str, datetime] | None = None,
) -> dict[str, int]:
    """`find` them, and make the missing ones, with no text. A browser's are `unclaimed`.

    A new item was created at its time in `since`, or else now.
    """
    dated = [{"external_id": item, "created_at": at} for item, at in (since or {}).items()]
    parameters = _parameters(source, dated) | {"unclaimed": unclaimed}
    return ids.ensure("feed_post", source, external_ids, CREATE_BARE, parameters)


def _parameters(source: str, given: list[dict[str, Any]]) -> dict[str, Any]:
    items = orjson.dumps(given).decode()
    return {"source": source, "author": sources.author_name(source), "items": items}


COLUMNS = ("title", "body", "url", "tags", "created_at")
OLD = ", ".join(f"post.{column}" for column in COLUMNS)
NEW = ", ".join(f"coalesce(given.{column}, post.{column})" for column in COLUMNS)
UPDATE = f"""
UPDATE feed_post post
SET ({", ".join(COLUMNS)}) = ({NEW}), html = coalesce(given.html, post.html),
    given_tags = coalesce(given.tags, post.given_tags), unclaimed = false, edited_at = now()
FROM {GIVEN}
WHERE post.id = ANY(%(posts)s::bigint[]) AND post.external_id = given.external_id
  AND (unclaimed OR ({OLD}) <> ({NEW}))
RETURNING post.id
"""


def save(source: str, items: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    """Create or update items, each a valid `id` and any of COLUMNS. What is left out stays.

    Returns how many ids were `created`, `updated` and `unchanged`. Much text is committed in
    several steps.
    """
    given: dict[str, dict[str, Any]] = {}
    for item in items:
        given.setdefault(item["id"], {"external_id": item["id"]}).update(item)
    steps: dict[int, dict[str, Any]] = defaultdict(dict)
    characters = 0
    for external_id, row in given.items():
        if "body" in row:
            row["html"] = rendering.render_item(body=row["body"], tags=[]).html
        characters += len(row.get("title", "")) + len(row.get("body", ""))
        steps[characters // STEP_CHARACTERS][external_id] = row
    saved = Counter(created=0, updated=0, unchanged=0)
    for step in steps.values():
        saved.update(_store(source, step))
    return dict(saved)


@transaction.atomic
def _store(source: str, given: dict[str, dict[str, Any]]) -> dict[str, int]:
    known = find(source, given)
    new = [row for item, row in given.items() if item not in known]
    created = dict(sql.rows(CREATE_GIVEN, _parameters(source, new) | {"unclaimed": False}))
    # Another request made the rest meanwhile.
    known |= find(source, given.keys() - known.keys() - created.keys())
    post_ids = posts.lock(Post.objects.filter(pk__in=known.values()))
    old = _parameters(source, [given[item] for item in known])
    updated = len(sql.rows(UPDATE, old | {"posts": sql.array(post_ids)}))
    return {
        "created": len(created),
        "updated": updated,
        "unchanged": len(given) - len(created) - updated,
    }


@transaction.atomic
def delete(*, source: str, external_id: str) -> None:
    """Delete an item with its likes and views. The id is free at once."""
    post_ids = list(find(source, [external_id]).values())
    posts.delete_many(post_ids)
    Post.objects.filter(pk__in=post_ids).update(external_id=None, unclaimed=False)
