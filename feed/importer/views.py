"""Importing views, once per post, viewer and UTC day.

An export does not say who its viewers were. So views that were imported into one site and then
*moved* to this one can only be matched with the source's own files by number: the nth such viewer
of a post and day has the key `NUMBERED`, and stands for the nth viewer of that day in any file.

A day whose rows were rolled up has only a number too. That many of a file's viewers are taken to
be in its sum, and the rest are new.
"""

from engagement.models import ViewSums
from engagement.viewers import Kind
from feed.importer import cells, plans
from feed.importer.plans import Planner, RowCounts

NUMBERED = f"('{Kind.IMPORTED:02x}000000-0000-8000-0000-' || lpad(to_hex(nth), 12, '0'))::uuid"
IS_IMPORTED = f"viewer::text ^@ '{Kind.IMPORTED:02x}' AND substr(viewer::text, 15, 1) = '8'"

IMPORTED, EXPORTED = ViewSums.Origin.IMPORTED.value, ViewSums.Origin.EXPORTED.value

# A viewer is only a number within its post and day, and a time only an hour: the minute would
# match a view with the like that followed it. A sum is written as that many views at midnight.
EXPORT = f"""
SELECT post_id AS post, engagement_hour(created_at) AS created_at, signed_in,
       CASE WHEN imported THEN '{cells.IMPORTED_VIEWER}' ELSE '' END
           || row_number() OVER (PARTITION BY post_id, day, imported ORDER BY created_at) AS viewer
FROM (
    SELECT post_id, day, created_at, signed_in, {IS_IMPORTED} AS imported FROM engagement_view
    UNION ALL
    SELECT post_id, day, engagement_midnight(day), nth <= signed_in_views, origin = {IMPORTED}
    FROM engagement_viewsums, engagement_unpack(span, entries), generate_series(1, views) nth
) seen
WHERE {{kept}}
"""

PLAN = f"""
WITH resolved AS (
    SELECT line, post.id AS post_id, gone, created_at, created_at::date AS day, staged.key, moved,
           coalesce(signed_in, false) AS signed_in, withheld,
           row_number() OVER (
               PARTITION BY post.id, created_at::date, staged.key ORDER BY created_at, line
           ) > 1 AS repeated,
           coalesce(problem, CASE WHEN post.key IS NULL THEN 'post is not among the posts' END)
               AS problem,
           CASE WHEN post.key IS NULL THEN coalesce(detail, staged.post) END AS detail
    FROM staged_views staged LEFT JOIN known_posts post ON post.key = staged.post
), counted AS (
    SELECT *, row_number() OVER (
        PARTITION BY post_id, day, moved, repeated ORDER BY created_at, line
    ) AS nth
    FROM resolved
), sums AS (
    SELECT post_id, day, origin, sum(views) AS summed, sum(signed_in_views) AS summed_signed_in
    FROM engagement_viewsums, engagement_unpack(span, entries)
    WHERE post_id IN (SELECT id FROM known_posts) GROUP BY 1, 2, 3
), imported AS (
    SELECT post_id, day, count(*) AS imported FROM engagement_view
    WHERE post_id IN (
        SELECT id FROM known_posts JOIN staged_views ON known_posts.key = post WHERE moved
    ) AND {IS_IMPORTED}
    GROUP BY 1, 2
), matched AS (
    SELECT line, counted.post_id, counted.day, counted.created_at, counted.signed_in, problem,
           detail, CASE WHEN moved THEN {NUMBERED} ELSE key END AS viewer,
           CASE WHEN withheld THEN 'its post is not public at the source'
                WHEN gone THEN 'its post was deleted here'
                WHEN repeated THEN 'the same viewer earlier that day'
                WHEN named.viewer IS NOT NULL OR numbered.viewer IS NOT NULL THEN 'already here'
                WHEN moved AND nth <= coalesce(imported, 0) + coalesce(summed, 0)
                    THEN 'already here' END AS skip,
           origin, CASE WHEN NOT moved THEN summed END AS summed, summed_signed_in
    FROM counted
    LEFT JOIN imported USING (post_id, day)
    LEFT JOIN sums ON (sums.post_id, sums.day) = (counted.post_id, counted.day) AND origin =
        CASE WHEN moved OR key::text ^@ '{Kind.IMPORTED:02x}' THEN {IMPORTED} ELSE {EXPORTED} END
    LEFT JOIN engagement_view named
        ON (named.post_id, named.day, named.viewer) = (counted.post_id, counted.day, key)
    LEFT JOIN engagement_view numbered
        ON (numbered.post_id, numbered.day) = (counted.post_id, counted.day)
        AND numbered.viewer = CASE WHEN key::text ^@ '{Kind.IMPORTED:02x}' THEN {NUMBERED} END
), unmatched AS (
    -- The new ones are taken first from the members, or the guests, of whom the sum has too few.
    SELECT *, row_number() OVER (
        PARTITION BY post_id, day, origin, signed_in ORDER BY created_at, line
    ) > CASE WHEN signed_in THEN summed_signed_in ELSE summed - summed_signed_in END AS surplus
    FROM matched WHERE summed IS NOT NULL AND coalesce(problem, skip) IS NULL
)
SELECT line, post_id, day, created_at, signed_in, problem, detail, viewer, skip
FROM matched WHERE summed IS NULL OR coalesce(problem, skip) IS NOT NULL
UNION ALL
SELECT line, post_id, day, created_at, signed_in, problem, detail, viewer, CASE
    WHEN row_number() OVER (PARTITION BY post_id, day, origin ORDER BY surplus, created_at, line)
        <= summed THEN 'taken to be in the sum that is kept of its day'
END
FROM unmatched
"""

# No request can make one of these viewer keys, so the insert blocks no request in any order.
WRITE = """
INSERT INTO engagement_view (post_id, day, viewer, created_at, signed_in)
SELECT post_id, day, viewer, created_at, signed_in
FROM plan_views WHERE place BETWEEN %(first)s AND %(last)s
"""
WRITE_CHECKED = f"""{WRITE}
  AND (SELECT true FROM feed_post WHERE id = post_id FOR KEY SHARE)
ON CONFLICT DO NOTHING
"""


def load(planner: Planner) -> RowCounts:
    write = plans.optimistic(WRITE, WRITE_CHECKED)
    return planner.load("views", PLAN, write, table="engagement_view", order="post_id, day, viewer")
