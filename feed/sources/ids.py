"""A source's own ids for its items and readers, and the rows that they stand for."""

import re
from collections.abc import Collection
from typing import Any, TypeGuard

import orjson

from engagement.storage import sql
from feed.models import MAX_EXTERNAL_ID

RULE = f"a string of 1 to {MAX_EXTERNAL_ID} characters, none of them null"
_VALID = re.compile(rf"[^\0\ud800-\udfff]{{1,{MAX_EXTERNAL_ID}}}")

# The ids that `bind` was given, as rows.
WANTED = "json_array_elements_text((SELECT %(ids)s::json)) wanted (external_id)"
# The LIMIT makes it one probe of the unique index for each id, whatever the statistics say.
FIND = f"""
SELECT external_id, id FROM {WANTED}, LATERAL (
    SELECT id FROM {{table}}
    WHERE external_id = wanted.external_id AND source_id = %(source)s AND unlisted LIMIT 1
) found
"""


def is_valid(value: Any) -> TypeGuard[str]:
    return isinstance(value, str) and bool(_VALID.fullmatch(value))


def bind(source: str, ids: Collection[str]) -> dict[str, Any]:
    return {"source": source, "ids": orjson.dumps(list(ids)).decode()}


def find(table: str, source: str, ids: Collection[str]) -> dict[str, int]:
    # A plan that was kept from when the table was small would scan it for each id of a batch.
    run = sql.prepared if len(ids) == 1 else sql.rows
    return dict(run(FIND.format(table=table), bind(source, ids))) if ids else {}


def ensure(
    table: str, source: str, ids: Collection[str], create: str, parameters: dict[str, Any]
) -> dict[str, int]:
    """`find` them, and make the missing ones with a statement that returns what it made.

    That statement inserts in the order of the ids, so that two of them cannot deadlock. Outside
    a transaction it commits at once, and nobody waits for what the caller does next.
    """
    found = find(table, source, ids)
    while missing := {each for each in ids if each not in found}:
        found |= dict(sql.rows(create, bind(source, missing) | parameters))
        # Another request made the rest meanwhile. One of those may be deleted again already.
        found |= find(table, source, missing - found.keys())
    return found
