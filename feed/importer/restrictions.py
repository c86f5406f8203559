"""Keeping what is not public at the source out of sight here.

A `Restriction` records what the source last said. An import acts only when that changes, and
undoes only what an import did, so a moderator's decision stands however often files are imported.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from engagement.storage import sql
from feed.importer import identities, inheritance, plans
from feed.importer.inheritance import AUTHOR, INHERITED
from feed.importer.models import Status
from feed.importer.plans import Planner, RowCounts
from feed.importer.statuses import NEVER_SHOWN
from feed.models import Post, User
from feed.moderation import suspension
from feed.moderation.models import PendingAccount
from feed.posts import posts
from ranking.trending import trending

KINDS = ("user", "post")
# By kind, its column that says since when it is out of sight.
SINCE = identities.RESTRICTED_AT
EVIDENCE = "by a post above it"

# `known` has the topics that a row can take back.
IN_FILE = {
    "user": """
        SELECT line, {origin}, status, topics, evidence, {since} AS since,
               %(topics)s::varchar[] AS known, until
        FROM staged_users WHERE id IS NOT NULL
    """,
    # A stored reply follows the posts above it, even if it is not in the file itself.
    "post": f"""
        SELECT line, {{origin}},
               (%(strictness)s::text[])[least(
                   array_position(%(strictness)s::text[], staged.status),
                   array_position(%(strictness)s::text[], inherited.status)
               )] AS status,
               topics || CASE WHEN inherited.status IS NOT NULL THEN ARRAY['{INHERITED}'] END
                   AS topics,
               coalesce(evidence, CASE WHEN inherited.status IS NOT NULL THEN '{EVIDENCE}' END)
                   AS evidence,
               {{since}} AS since,
               %(topics)s::varchar[]
                   || CASE WHEN key IS NOT NULL THEN ARRAY['{INHERITED}']::varchar[] END AS known,
               until
        FROM staged_posts staged LEFT JOIN inherited ON key = id WHERE id IS NOT NULL
        UNION ALL
        SELECT NULL, source_id, key, status,
               CASE WHEN status IS NOT NULL THEN ARRAY['{INHERITED}'] END,
               CASE WHEN status IS NOT NULL THEN '{EVIDENCE}' END, NULL, ARRAY['{INHERITED}'],
               NULL
        FROM inherited JOIN feed_post ON (source_id, external_id) = (%(source)s, key)
        WHERE NOT EXISTS (SELECT FROM staged_posts WHERE id = key)
    """,
}
# An export is a whole site, so it also tells of deletions: of imported rows by a list, and of
# that site's own rows by their absence. A file with a row missing or unreadable proves nothing.
DELETED_IN_EXPORT = """
UNION ALL
SELECT NULL, source_id, external_id, 'deleted', ARRAY['{topic}'], NULL, NULL,
       %(topics)s::varchar[], NULL FROM (
    SELECT source, external_id FROM staged_deleted WHERE kind = '{kind}'
    UNION ALL (
        SELECT source_id, external_id FROM feed_{kind}
        WHERE source_id = %(source)s AND created_at < %(exported_at)s AND (
            SELECT count(*) = %(rows)s AND count(*) = count(id) FROM staged_{kind}s
        )
        EXCEPT SELECT %(source)s, id FROM staged_{kind}s
    )
) deleted JOIN feed_{kind} USING (external_id) WHERE source_id = source
"""

# One row for each post or account that is restricted in the files, or was before. `topics` is
# empty, and `status` NULL, once it is public again. Only a file that has a topic's column can take
# that topic back. `action` says what follows here, and is NULL if the site already agrees.
COMPARE = """
WITH earlier AS (
    SELECT source_id AS origin, external_id AS origin_id, status, topics, since, until
    FROM importer_restriction WHERE kind = '{kind}' AND declared_by = %(source)s
), declared AS (
    SELECT DISTINCT ON (origin, origin_id) said.*
    FROM ({declared}) said LEFT JOIN earlier USING (origin, origin_id)
    WHERE said.status IS NOT NULL OR earlier.status IS NOT NULL
    ORDER BY origin, origin_id, array_position(%(strictness)s::text[], said.status),
             said.until DESC, line
), merged AS (
    SELECT line, origin, origin_id, here.id, is_staff, restricted_at,
           earlier.status AS old_status, earlier.topics AS old_topics, earlier.until AS old_until,
           CASE WHEN coalesce(declared.status, 'hidden') = 'hidden'
                 AND NOT earlier.topics <@ known THEN earlier.status
                ELSE declared.status END AS status,
           ARRAY(
               SELECT unnest(earlier.topics) EXCEPT SELECT unnest(known)
               UNION SELECT unnest(declared.topics) ORDER BY 1
           )::varchar[] AS topics,
           coalesce(evidence, 'an earlier import: ' || array_to_string(earlier.topics, ', '))
               AS evidence,
           -- Trending drops a suspended account's views by the time of its suspension here.
           coalesce(
               earlier.since,
               CASE WHEN here.id IS NULL OR %(exported_at)s IS NOT NULL THEN declared.since END,
               now()
           ) AS since,
           CASE WHEN declared.status IS NULL THEN earlier.until
                WHEN earlier.topics <@ known IS NOT FALSE THEN declared.until END AS until,
           earlier.since = restricted_at AS by_import, declared.status IS NULL AS looks_public
    FROM declared LEFT JOIN earlier USING (origin, origin_id)
    LEFT JOIN {existing} here ON (source_id, external_id) = (origin, origin_id)
    WHERE gone IS NOT TRUE
)
SELECT *, CASE
    WHEN status IS NULL AND by_import THEN 'lift'
    WHEN looks_public AND restricted_at IS NOT NULL THEN 'keep restricted'
    WHEN status IS NULL THEN NULL
    WHEN id IS NULL THEN CASE WHEN status = 'hidden' THEN 'create' ELSE 'withhold' END
    WHEN restricted_at IS NOT NULL THEN NULL
    WHEN old_status IS NULL AND NOT is_staff THEN 'restrict'
    ELSE 'keep public' END AS action
FROM merged
"""


def compare(
    planner: Planner, kind: str, *, topics: list[str], exported_at: datetime | None, rows: int
) -> None:
    """Make `statuses_users` or `statuses_posts`. The last two arguments are an export's."""
    if kind == "post":
        topics = [*topics, AUTHOR, *([NEVER_SHOWN] if topics else [])]
        inheritance.find(planner, topics=topics, exported=bool(exported_at))
    declared = (IN_FILE[kind] + (DELETED_IN_EXPORT if exported_at else "")).format(
        kind=kind,
        origin=identities.ORIGIN,
        since=SINCE[kind],
        topic=SINCE[kind].removesuffix("_at"),
    )
    planner.materialize(
        f"statuses_{kind}s",
        COMPARE.format(kind=kind, declared=declared, existing=identities.existing(kind)),
        topics=topics,
        strictness=Status.values,
        exported_at=exported_at,
        rows=rows,
    )


PLAN_CHANGES = """
SELECT *, NULL AS problem, NULL AS skip FROM statuses_{kind}s
WHERE {condition} AND (status, topics, until) IS DISTINCT FROM (old_status, old_topics, old_until)
"""
BATCH = "(SELECT * FROM plan_{name} WHERE place BETWEEN %(first)s AND %(last)s) batch"
RECORD = """
INSERT INTO importer_restriction
    (source_id, kind, external_id, declared_by, status, topics, since, until)
SELECT origin, '{kind}', origin_id, %(source)s, status, topics, since, until FROM {batch}
ON CONFLICT (source_id, kind, external_id, declared_by)
DO UPDATE SET status = excluded.status, topics = excluded.topics, until = excluded.until
"""
# A restriction that came in an export has two records with one time: its source's and that site's.
FORGET = """
DELETE FROM importer_restriction recorded USING {batch}
WHERE (source_id, kind, external_id, recorded.since) = (origin, '{kind}', origin_id, batch.since)
"""
# Each condition is checked again under the lock, since a moderator may have acted after the plan.
DUE = """
SELECT batch.id, since FROM {batch} JOIN feed_{kind} here USING (id)
WHERE action = 'restrict' AND here.{since} IS NULL OR action = 'lift' AND here.{since} = since
"""


def apply(planner: Planner) -> None:
    """Record the statuses, and hide, suspend or restore the rows that are already here."""
    # All restrictions come first, so that no post shows between two steps.
    for step, condition in (("restricted", "status IS NOT NULL"), ("lifted", "status IS NULL")):
        for kind in KINDS:
            name = f"{step}_{kind}s"
            query = PLAN_CHANGES.format(kind=kind, condition=condition)
            planned = planner.plan(name, query, order="id")
            identities.add_sources(planner, name)
            write = functools.partial(_write, kind, name, lift=step == "lifted")
            planner.execute(name, planned, write, table="importer_restriction")
    if not planner.dry_run:
        # These include any that an interrupted import left.
        pending = PendingAccount.objects.values_list("account_id", flat=True)
        suspension.settle(list(pending), seconds=math.inf)


def _write(kind: str, name: str, parameters: Mapping[str, Any], *, lift: bool) -> int:
    batch = BATCH.format(name=name)
    ids = [pk for (pk,) in sql.rows(f"SELECT id FROM {batch} WHERE id IS NOT NULL", parameters)]
    if kind == "post":
        posts.lock(Post.objects.filter(pk__in=ids))
    else:
        list(User.objects.filter(pk__in=ids).select_for_update().order_by("pk").values("pk"))
    due = defaultdict(list)
    for pk, since in sql.rows(DUE.format(batch=batch, kind=kind, since=SINCE[kind]), parameters):
        due[None if lift else since].append(pk)
    for since, ids in due.items():
        if kind == "post":
            Post.objects.filter(pk__in=ids).update(hidden_at=since)
        else:
            suspension.mark(ids, suspended_at=since)
    return plans.perform((FORGET if lift else RECORD).format(kind=kind, batch=batch), parameters)


CHANGED = """
SELECT 1 FROM (SELECT action FROM statuses_users UNION ALL SELECT action FROM statuses_posts) every
WHERE action IN ('restrict', 'lift') LIMIT 1
"""


def rerank() -> None:
    """Recompute trending ahead of its schedule if a post or account here was changed."""
    if sql.rows(CHANGED):
        trending.recompute()


PLAN_EXPORTED = """
SELECT line, detail, staged.kind, source AS origin, staged.external_id, staged.declared_by,
       staged.status, string_to_array(staged.topics, ' ') AS topics, staged.since, staged.until,
       CASE WHEN problem IS NOT NULL THEN problem
            WHEN staged.kind NOT IN ('user', 'post') THEN 'kind is neither user nor post'
            WHEN '' IN (source, staged.topics) THEN 'source or topics is empty' END AS problem,
       CASE WHEN here.kind IS NOT NULL THEN 'already here' END AS skip
FROM staged_restrictions staged
LEFT JOIN importer_restriction here
    ON (source_id, here.kind, here.external_id, here.declared_by)
     = (source, staged.kind, staged.external_id, staged.declared_by)
"""
WRITE_EXPORTED = f"""
INSERT INTO importer_restriction
    (source_id, kind, external_id, declared_by, status, topics, since, until)
SELECT origin, kind, external_id, declared_by, status, topics, since, until
FROM {BATCH.format(name="restrictions")} ON CONFLICT DO NOTHING
"""


def load_exported(planner: Planner) -> RowCounts:
    """Take over the exporting site's records, so that its sources can be followed from here."""
    planned = planner.plan("restrictions", PLAN_EXPORTED)
    identities.add_sources(planner, "restrictions")
    return planner.execute("restrictions", planned, WRITE_EXPORTED, table="importer_restriction")
