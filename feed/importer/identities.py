"""Which account or post of this site an id in the files means."""

from feed.importer import plans
from feed.importer.plans import Planner, RowCounts

# Every imported account or post that this site has, or once had.
EXISTING = """(
    SELECT source_id, external_id, id, deleted_at IS NOT NULL AS gone, {restricted} AS restricted
    FROM feed_{kind} WHERE external_id IS NOT NULL
    UNION ALL
    SELECT source_id, external_id, NULL, true, true FROM feed_tombstone WHERE kind = '{kind}'
)"""
RESTRICTED = {"user": "suspended_at IS NOT NULL", "post": "hidden_at IS NOT NULL"}


def existing(kind: str) -> str:
    return EXISTING.format(kind=kind, restricted=RESTRICTED[kind])


# The staged rows, each with the source and id that it is known by, what this site holds under
# those, and whether an earlier line has them too. Only an export gives a row a source of its own.
IDENTIFIED = """(
    SELECT named.*, here.gone, here.restricted,
           row_number() OVER same > 1 AS repeated,
           first_value(content) OVER same <> content AS contradicts
    FROM (
        SELECT *, md5(ROW({content})::text) AS content,
               coalesce(nullif(source, ''), %(source)s) AS origin,
               CASE WHEN source <> '' THEN external_id ELSE id END AS origin_id
        FROM staged_{kind}s
    ) named
    LEFT JOIN {existing} here ON (here.source_id, here.external_id) = (origin, origin_id)
    WINDOW same AS (PARTITION BY origin_id COLLATE "C", origin COLLATE "C" ORDER BY line)
)"""


def identified(kind: str, *, content: str) -> str:
    return IDENTIFIED.format(kind=kind, content=content, existing=existing(kind))


# A dry run creates no rows, so each new row gets a stand-in id: its place in the plan, negated.
KNOWN = """
SELECT external_id AS key, id, gone, restricted FROM {existing} here WHERE source_id = %(source)s
UNION ALL
SELECT plan.id, here.id, here.gone, here.restricted
FROM plan_{kind}s plan JOIN {existing} here ON (source_id, here.external_id) = (origin, origin_id)
WHERE origin <> %(source)s AND NOT repeated
UNION ALL
SELECT id, -place, false, false FROM plan_{kind}s
WHERE %(dry_run)s AND coalesce(problem, skip) IS NULL
"""


def map_ids(planner: Planner, kind: str) -> None:
    """Make `known_users` or `known_posts`, which map ids in the files to ids here."""
    planner.materialize(f"known_{kind}s", KNOWN.format(kind=kind, existing=existing(kind)))


ADD_SOURCES = """
INSERT INTO feed_source (name)
SELECT DISTINCT origin FROM plan_{name} WHERE coalesce(problem, skip) IS NULL AND NOT %(dry_run)s
ON CONFLICT DO NOTHING
"""


def add_sources(planner: Planner, name: str) -> None:
    planner.run(ADD_SOURCES.format(name=name))


PLAN_DELETED = f"""
SELECT line, detail, staged.kind, source AS origin, staged.external_id,
       CASE WHEN problem IS NOT NULL THEN problem
            WHEN staged.kind NOT IN ('user', 'post') THEN 'kind is neither user nor post'
            WHEN source = '' THEN 'source is empty' END AS problem,
       CASE WHEN coalesce(users.gone, posts.gone) THEN 'already here'
            WHEN NOT coalesce(users.gone, posts.gone) THEN 'deleted in the file, but kept here'
       END AS skip
FROM staged_deleted staged
LEFT JOIN {existing("user")} users
    ON (kind, source, staged.external_id) = ('user', users.source_id, users.external_id)
LEFT JOIN {existing("post")} posts
    ON (kind, source, staged.external_id) = ('post', posts.source_id, posts.external_id)
"""
WRITE_DELETED = """
INSERT INTO feed_tombstone (source_id, kind, external_id)
SELECT origin, kind, external_id FROM plan_deleted WHERE place BETWEEN %(first)s AND %(last)s
ON CONFLICT DO NOTHING
"""


def load_deleted(planner: Planner) -> RowCounts:
    planned = planner.plan("deleted", PLAN_DELETED)
    add_sources(planner, "deleted")
    write = plans.statement(WRITE_DELETED)
    return planner.execute("deleted", planned, write, table="feed_tombstone")
