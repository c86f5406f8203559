"""Importing accounts. None gets a password, a privilege, or a name that another has."""

import itertools
from collections import Counter
from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction
from psycopg import Error

from engagement.storage import sql
from feed.importer import authors, identities, plans
from feed.importer.plans import Planner, RowCounts
from feed.models import MAX_USERNAME

# The suffix depends only on the account, so a resumed import picks the same name as a clean one.
OTHER_NAME = (
    f"left(valid_name, {MAX_USERNAME - 7}) || '-' || "
    "left(md5(concat_ws('/', origin, origin_id, {attempt})), 6)"
)

PLAN = f"""
SELECT checked.*, CASE
    WHEN taken.id IS NULL AND retired.name IS NULL AND row_number() OVER (
        PARTITION BY upper(valid_name) COLLATE "C", coalesce(problem, skip) IS NULL
        ORDER BY line = 0, line
    ) = 1 THEN valid_name
    ELSE {OTHER_NAME.format(attempt=0)} END AS name
FROM (
    SELECT line, id, origin, origin_id, repeated, username, valid_name, display_name, email, bio,
           guest IS TRUE AS guest, stand_in, created_at, coalesce(detail, id) AS detail,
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

WRITE = f"""
INSERT INTO feed_user (
    source_id, external_id, username, display_name, email, bio, created_at, suspended_at,
    password, is_superuser, unlisted, signed_up
)
SELECT origin, origin_id, name, display_name, email, bio, coalesce(created_at, now()), suspended_at,
       CASE WHEN line = 0 OR stand_in THEN '{authors.MARK}' ELSE '!' END || gen_random_uuid(),
       false, {identities.IS_UNLISTED}, guest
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


ADDED = "SELECT skip, count(*) FROM plan_users WHERE line = 0 GROUP BY 1"


def load(planner: Planner) -> RowCounts:
    planned = planner.plan("users", PLAN)
    identities.add_sources(planner, "users")
    outcome = planner.execute("users", planned, _write, table="feed_user")
    # The placeholder and the stand-ins are no rows of the file, so they are left out of the report.
    added = Counter(dict(sql.rows(ADDED)))
    created = outcome.created - added.pop(None, 0)
    return RowCounts(created, outcome.skipped - added, outcome.rejected)


PLAN_STAND_INS = f"""
SELECT line, here.id, NULL AS problem, NULL AS skip, plan.display_name, plan.email, plan.bio,
       least(plan.created_at, here.created_at) AS created_at,
       CASE WHEN upper(valid_name) = upper(here.username) THEN valid_name ELSE name END AS name
FROM plan_users plan JOIN feed_user here ON (source_id, external_id) = (origin, origin_id)
WHERE line > 0 AND problem IS NULL AND skip = 'already here' AND NOT withheld
  AND plan.username IS NOT NULL AND stand_in IS NOT TRUE AND password ^@ '{authors.MARK}'
"""
FILL_IN = f"""
UPDATE feed_user SET (display_name, email, bio, created_at, password) =
    (new.display_name, new.email, new.bio, new.created_at, '!' || gen_random_uuid()),
    username = {{username}}
FROM plan_stand_ins new
WHERE place BETWEEN %(first)s AND %(last)s AND feed_user.id = new.id
  AND password ^@ '{authors.MARK}'
"""


def fill_in(planner: Planner) -> int:
    """Give earlier imports' stand-ins the profiles that these files have. Returns how many."""
    # If a member takes one of the names meanwhile, the batch keeps those that it has.
    write = plans.optimistic(*(FILL_IN.format(username=name) for name in ("new.name", "username")))
    return planner.load("stand_ins", PLAN_STAND_INS, write, table="feed_user", order="id").created


def _write(batch: Mapping[str, Any]) -> int:
    """A planned name may have been taken or retired since. The account then gets another."""
    created = _insert(batch)
    attempts = itertools.count(1)
    while created <= batch["last"] - batch["first"] and plans.perform(
        RENAME_UNWRITTEN, {**batch, "attempt": next(attempts)}
    ):
        created += _insert(batch)
    return created


def _insert(batch: Mapping[str, Any]) -> int:
    while True:
        try:
            with transaction.atomic():
                return plans.perform(WRITE, batch)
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
    return planner.load("retired", PLAN_RETIRED, WRITE_RETIRED, table="feed_retiredname")
