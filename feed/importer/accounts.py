"""Importing accounts. None gets a password, a privilege, or a name that another has."""

import itertools
from collections.abc import Mapping
from typing import Any

from engagement.storage import sql
from feed.importer import identities, plans, staging
from feed.importer.plans import Planner, RowCounts
from feed.models import MAX_USERNAME

# Posts without an author belong to an account with the empty id, which no row of a file can have.
ADD_PLACEHOLDER = """
INSERT INTO staged_users (line, id, username, valid_name, display_name, email, bio)
SELECT 0, '', %(name)s, %(name)s, 'Unknown author', '', ''
WHERE EXISTS (SELECT FROM staged_posts WHERE author = '')
RETURNING true
"""

# The suffix depends only on the account, so a resumed import picks the same name as a clean one.
OTHER_NAME = (
    f"left(valid_name, {MAX_USERNAME - 7}) || '-' || "
    "left(md5(concat_ws('/', origin, origin_id, {attempt})), 6)"
)

PLAN = f"""
SELECT checked.*, CASE
    WHEN taken.id IS NULL AND row_number() OVER (
        PARTITION BY upper(valid_name) COLLATE "C", coalesce(problem, skip) IS NULL ORDER BY line
    ) = 1 THEN valid_name
    ELSE {OTHER_NAME.format(attempt=0)} END AS name
FROM (
    SELECT line, id, origin, origin_id, repeated, username, valid_name, display_name, email, bio,
           bad_email, created_at, coalesce(detail, id) AS detail,
           CASE WHEN suspended THEN coalesce(suspended_at, now())
                WHEN suspended IS NULL THEN suspended_at END AS suspended_at,
           coalesce(problem, CASE WHEN contradicts THEN 'an earlier, different row has this id' END)
               AS problem,
           CASE WHEN repeated THEN 'repeated in the file'
                WHEN gone THEN 'deleted here'
                WHEN suspended AND NOT restricted THEN 'suspended in the file, but left active here'
                WHEN NOT gone THEN 'already here' END AS skip
    FROM {identities.identified("user", content="username, display_name, email, suspended")} staged
) checked
LEFT JOIN feed_user taken ON upper(taken.username) = upper(valid_name)
"""

WRITE = """
INSERT INTO feed_user (
    source_id, external_id, username, display_name, email, bio, created_at, suspended_at,
    password, is_superuser
)
SELECT origin, origin_id, name, display_name, email, bio, coalesce(created_at, now()), suspended_at,
       '!' || gen_random_uuid(), false
FROM plan_users WHERE place BETWEEN %(first)s AND %(last)s ORDER BY place
ON CONFLICT DO NOTHING
"""
RENAME_UNWRITTEN = f"""
UPDATE plan_users SET name = {OTHER_NAME.format(attempt="%(attempt)s")}
WHERE place BETWEEN %(first)s AND %(last)s AND NOT EXISTS (
    SELECT FROM feed_user WHERE (source_id, external_id) = (origin, origin_id)
)
"""


def load(planner: Planner) -> RowCounts:
    name = staging.valid_name(f"unknown_{planner.parameters['source']}")
    placeholder = sql.rows(ADD_PLACEHOLDER, {"name": name})
    planned = planner.plan("users", PLAN)
    identities.add_sources(planner, "users")
    outcome = planner.execute("users", planned, _write, table="feed_user")
    if placeholder:
        # It is no row of the file, so it is left out of the report.
        [(skip,)] = sql.rows("SELECT skip FROM plan_users WHERE line = 0")
        if not skip:
            return outcome._replace(created=outcome.created - 1)
        outcome.skipped[skip] -= 1
    return outcome._replace(skipped=+outcome.skipped)


def _write(batch: Mapping[str, Any]) -> int:
    """Somebody may sign up under a planned name first. The imported account then gets another."""
    insert, rename = plans.statement(WRITE), plans.statement(RENAME_UNWRITTEN)
    created = insert(batch)
    attempts = itertools.count(1)
    while created <= batch["last"] - batch["first"] and rename(
        {**batch, "attempt": next(attempts)}
    ):
        created += insert(batch)
    return created
