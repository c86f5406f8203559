"""Importing accounts. None gets a password, a privilege, or a name that another has."""

import itertools
from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction
from psycopg import Error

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
    WHEN taken.id IS NULL AND retired.name IS NULL AND row_number() OVER (
        PARTITION BY upper(valid_name) COLLATE "C", coalesce(problem, skip) IS NULL ORDER BY line
    ) = 1 THEN valid_name
    ELSE {OTHER_NAME.format(attempt=0)} END AS name
FROM (
    SELECT line, id, origin, origin_id, repeated, username, valid_name, display_name, email, bio,
           bad_email, bad_name, created_at, coalesce(detail, id) AS detail,
           restricted_at AS suspended_at, withheld IS NOT NULL AS withheld,
           coalesce(problem, CASE WHEN contradicts THEN 'an earlier, different row has this id' END)
               AS problem,
           CASE WHEN repeated THEN 'repeated in the file'
                WHEN gone THEN 'deleted here'
                WHEN withheld IS NOT NULL THEN withheld
                WHEN NOT gone THEN 'already here' END AS skip
    FROM {identities.identified("user", content="username, display_name, email")} staged
) checked
LEFT JOIN feed_user taken ON upper(taken.username) = upper(valid_name)
LEFT JOIN feed_retiredname retired ON retired.name = upper(valid_name)
"""

WRITE = """
INSERT INTO feed_user (
    source_id, external_id, username, display_name, email, bio, created_at, suspended_at,
    password, is_superuser
)
SELECT origin, origin_id, name, display_name, email, bio, coalesce(created_at, now()), suspended_at,
       '!' || gen_random_uuid(), false
FROM plan_users WHERE place BETWEEN %(first)s AND %(last)s
  AND NOT EXISTS (SELECT FROM feed_retiredname retired WHERE retired.name = upper(plan_users.name))
ORDER BY place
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
    """A planned name may have been taken or retired since. The account then gets another."""
    rename = plans.statement(RENAME_UNWRITTEN)
    created = _insert(batch)
    attempts = itertools.count(1)
    while created <= batch["last"] - batch["first"] and rename(
        {**batch, "attempt": next(attempts)}
    ):
        created += _insert(batch)
    return created


def _insert(batch: Mapping[str, Any]) -> int:
    while True:
        try:
            with transaction.atomic():
                return plans.statement(WRITE)(batch)
        except IntegrityError as error:
            # A name was retired while the statement ran. The next one sees that, and passes it by.
            cause = error.__cause__
            if not isinstance(cause, Error) or cause.diag.constraint_name != "username_not_retired":
                raise


# Retiring a name that an account has here would make that account's own name invalid.
PLAN_RETIRED = """
SELECT line, problem, detail, upper(staged.name) AS name,
       CASE WHEN retired.name IS NOT NULL THEN 'already here'
            WHEN taken.id IS NOT NULL THEN 'an account here has this name' END AS skip
FROM staged_retired staged
LEFT JOIN feed_retiredname retired ON retired.name = upper(staged.name)
LEFT JOIN feed_user taken ON upper(taken.username) = upper(staged.name)
"""
WRITE_RETIRED = """
INSERT INTO feed_retiredname (name)
SELECT name FROM plan_retired WHERE place BETWEEN %(first)s AND %(last)s ON CONFLICT DO NOTHING
"""


def load_retired(planner: Planner) -> RowCounts:
    planned = planner.plan("retired", PLAN_RETIRED)
    write = plans.statement(WRITE_RETIRED)
    return planner.execute("retired", planned, write, table="feed_retiredname")
