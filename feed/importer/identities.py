"""Which account or post of this site an id in the files means."""

from feed.importer.plans import Planner, RowCounts

# Every imported account or post that this site has, or once had.
EXISTING = """(
    SELECT source_id, external_id, id, deleted_at IS NOT NULL AS gone,
           {restricted_at} AS restricted_at, {is_staff} AS is_staff
    FROM feed_{kind} WHERE external_id IS NOT NULL
    UNION ALL
    SELECT source_id, external_id, NULL, true, NULL, false FROM feed_tombstone WHERE kind = '{kind}'
)"""
# The id in its thread of every imported post, and of every gap.
PLACES = """(
    SELECT source_id, external_id, id AS post_id, true AS stored
    FROM feed_post WHERE external_id IS NOT NULL
    UNION ALL
    SELECT source_id, external_id, post_id, false FROM importer_gap
    WHERE NOT EXISTS (SELECT FROM feed_post WHERE id = post_id)
)"""
RESTRICTED_AT = {"user": "suspended_at", "post": "hidden_at"}


def existing(kind: str) -> str:
    is_staff = "is_staff OR is_superuser" if kind == "user" else "false"
    return EXISTING.format(kind=kind, restricted_at=RESTRICTED_AT[kind], is_staff=is_staff)


# The source and id that a staged row is known by. Only an export gives a row a source of its own.
ORIGIN = """coalesce(nullif(source, ''), %(source)s) AS origin,
            CASE WHEN source <> '' THEN external_id ELSE id END AS origin_id"""

IS_UNLISTED = "origin IN (SELECT name FROM feed_source WHERE unlisted)"

# The staged rows, each with what this site holds under its source and id, what its status there
# leads to, and whether an earlier line has the same id.
IDENTIFIED = """(
    SELECT named.*, here.gone,
           CASE WHEN action = 'withhold' THEN
               CASE statuses.status WHEN 'unknown' THEN 'of unknown status' ELSE statuses.status END
               || ' at the source' END AS withheld,
           CASE WHEN action = 'create' THEN since END AS restricted_at,
           row_number() OVER same > 1 AS repeated,
           first_value(content) OVER same <> content AS contradicts
    FROM (
        SELECT *, md5(ROW({content}, status)::text) AS content, {origin} FROM staged_{kind}s
    ) named
    LEFT JOIN statuses_{kind}s statuses USING (origin, origin_id)
    LEFT JOIN {existing} here ON (here.source_id, here.external_id) = (origin, origin_id)
    WINDOW same AS (
        PARTITION BY origin_id COLLATE "C", origin COLLATE "C"
        ORDER BY problem IS NOT NULL, named.line
    )
)"""


def identified(kind: str, *, content: str) -> str:
    return IDENTIFIED.format(kind=kind, content=content, origin=ORIGIN, existing=existing(kind))


# A dry run creates no rows, so each new row gets a stand-in id: its place in the plan, negated.
# A row that is withheld, now or by an earlier import, has no id and counts as gone.
KNOWN = """
WITH stored (key, id, gone, restricted) AS (
    SELECT external_id, id, gone, restricted_at IS NOT NULL
    FROM {existing} here WHERE source_id = %(source)s
    UNION ALL
    SELECT plan.id, here.id, here.gone, here.restricted_at IS NOT NULL
    FROM plan_{kind}s plan JOIN {existing} here
        ON (source_id, here.external_id) = (origin, origin_id)
    WHERE origin <> %(source)s AND NOT repeated
    UNION ALL
    SELECT id, -place, false, false FROM plan_{kind}s
    WHERE %(dry_run)s AND coalesce(problem, skip) IS NULL
), withheld (key) AS (
    SELECT id FROM plan_{kind}s WHERE withheld
    UNION
    SELECT external_id FROM importer_restriction
    WHERE (source_id, kind, declared_by) = (%(source)s, '{kind}', %(source)s) AND status <> 'hidden'
      AND NOT EXISTS (SELECT FROM statuses_{kind}s WHERE origin_id = external_id)
)
SELECT *, false AS withheld FROM stored
UNION ALL
SELECT key, NULL, true, false, true FROM withheld
WHERE NOT EXISTS (SELECT FROM stored WHERE stored.key = withheld.key)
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
            WHEN NOT coalesce(users.gone, posts.gone) THEN 'stored here, so only hidden'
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
    return planner.execute("deleted", planned, WRITE_DELETED, table="feed_tombstone")
