"""Writing the whole site, as of one moment, in the files that an import reads.

An `id` in these files is the row's id on this site, so sources that reuse ids stay apart. An
imported row also has its `source` and `external_id`, and the next site knows it by those.
"""

import os
import shutil
from pathlib import Path

import orjson
from django.db import connection, transaction
from django.utils import timezone

from engagement.storage import sql
from feed.images import files
from feed.importer import authors, identities, layout, output, pairs, views
from feed.importer.errors import Refusal
from feed.importer.folders import Manifest
from feed.importer.formulas import escape
from feed.importer.models import Identity
from feed.importer.plans import Progress
from feed.models import Mute, Source

# Deleted rows stay until they are purged. They, and rows that refer to them, are not exported.
KEPT = "NOT EXISTS (SELECT FROM feed_{} gone WHERE gone.id = {} AND gone.deleted_at IS NOT NULL)"
# An account is marked deleted before its posts are.
POST_KEPT = f"""{KEPT.format("post", "post_id")} AND NOT EXISTS (
    SELECT FROM feed_user author JOIN feed_post orphan ON orphan.author_id = author.id
    WHERE author.deleted_at IS NOT NULL AND orphan.id = post_id
)"""

# The one account of a counting source that is none of its readers.
OWNS_ITEMS = "feed_user.unlisted AND external_id IS NULL"
# A source's own ids are exact, so those that an import would trim or read as numbers are marked.
EXACT_ID = r"^[^!-~]|[^!-~]$|^[0-9].*[.+]"

RETRACTED = """
SELECT user_id AS "{one}", target_id AS {other} FROM importer_retraction
WHERE kind = '{kind}'
  AND user_id IN (SELECT id FROM feed_user WHERE deleted_at IS NULL)
  AND target_id IN (SELECT id FROM feed_{target} WHERE deleted_at IS NULL)
  AND NOT EXISTS (
      SELECT FROM ({present}) here (one, other) WHERE (one, other) = (user_id, target_id)
  )
ORDER BY 1, 2
"""

MUTES = f"""
SELECT user_id AS "user", target_id AS target FROM feed_mute
WHERE kind = '{{kind}}' AND {KEPT.format("user", "user_id")} AND {KEPT.format("user", "target_id")}
ORDER BY 1, 2
"""
# The posts that are gone, and have a reply beneath them that is not.
GAPS = f"""
WITH RECURSIVE kept AS NOT MATERIALIZED (
    SELECT id, parent_id FROM feed_post
    WHERE deleted_at IS NULL AND {KEPT.format("user", "author_id")}
), gaps (post_id) AS (
    SELECT parent_id FROM kept reply
    WHERE parent_id IS NOT NULL AND NOT EXISTS (SELECT FROM kept WHERE id = reply.parent_id)
    UNION
    SELECT parent_id FROM gaps, LATERAL (
        SELECT parent_id FROM feed_reply WHERE post_id = gaps.post_id OFFSET 0
    ) gap WHERE (SELECT true FROM kept WHERE id = gap.parent_id) IS NULL
)
SELECT post_id AS id, parent_id::text AS reply_to, created_at, source_id AS source, external_id
FROM gaps LEFT JOIN feed_reply USING (post_id) LEFT JOIN {identities.PLACES} here USING (post_id)
ORDER BY 1
"""

FILE = f"'{layout.IMAGES}/' || key || '.webp' AS file, stem"
IMAGES = f"""
SELECT post_id AS post, alt, {FILE} FROM images_image
WHERE post_id IS NOT NULL AND {POST_KEPT} ORDER BY post_id, position
"""
AVATARS = f"""
SELECT owner_id AS "user", {FILE} FROM images_image JOIN feed_user ON avatar = key
WHERE deleted_at IS NULL ORDER BY 1
"""

# Each gives at least the columns that `layout` names for its file.
QUERIES = {
    "users": f"""
        SELECT *, source_id AS source, suspended_at IS NOT NULL AS suspended,
               CASE WHEN unlisted THEN signed_up END AS guest,
               nullif(password ^@ '{authors.MARK}', false) AS stand_in
        FROM feed_user WHERE deleted_at IS NULL AND NOT ({OWNS_ITEMS}) ORDER BY id
    """,
    "posts": f"""
        SELECT post.id, author_id AS author, title, body, created_at, hidden_at, edited_at,
               may_trend, format, locked_at, url, source_id AS source, external_id, views, likes,
               array_to_string(given_tags, ',') AS tags, nullif(unclaimed, false) AS unclaimed,
               hidden_at IS NOT NULL AS hidden, parent_id::text AS reply_to,
               locked_at IS NOT NULL AS locked
        FROM feed_post post
        LEFT JOIN engagement_carriedviews carried_views ON carried_views.post_id = post.id
        LEFT JOIN engagement_carriedlikes carried_likes ON carried_likes.post_id = post.id
        WHERE deleted_at IS NULL AND {KEPT.format("user", "author_id")} ORDER BY post.id
    """,
    "likes": f"""
        SELECT user_id AS "user", post_id AS post, created_at FROM (
            SELECT id, user_id, post_id, created_at FROM engagement_like
            UNION ALL SELECT like_id, user_id, post_id, created_at FROM engagement_parkedlike
        ) likes
        WHERE {KEPT.format("user", "user_id")} AND {POST_KEPT} ORDER BY id
    """,
    "views": views.EXPORT.format(kept=POST_KEPT),
    "follows": f"""
        SELECT follower_id AS follower, followed_id AS followed, created_at FROM feed_follow
        WHERE {KEPT.format("user", "follower_id")} AND {KEPT.format("user", "followed_id")}
        ORDER BY 1, 2
    """,
    **{f"{kind}s": MUTES.format(kind=kind) for kind in Mute.Kind.values},
    "images": IMAGES,
    "avatars": AVATARS,
    "sources": f"""
        SELECT name, array_to_string(origins, ' ') AS origins, guest_likes, max_browser_items, (
            SELECT min(id) FROM feed_user
            WHERE source_id = name AND deleted_at IS NULL AND {OWNS_ITEMS}
        ) AS author
        FROM feed_source WHERE unlisted ORDER BY 1
    """,
    "choices": f"""
        SELECT user_id AS "user", post_id AS post, at FROM sources_lastchoice
        WHERE {KEPT.format("user", "user_id")} AND {POST_KEPT} ORDER BY 1, 2
    """,
    "gaps": GAPS,
    "takedowns": """
        SELECT user_id AS "user", CASE kind WHEN 'image' THEN target_id END AS post
        FROM importer_retraction JOIN feed_user ON id = user_id
        WHERE deleted_at IS NULL AND (kind = 'avatar' OR kind = 'image' AND target_id IN (
            SELECT id FROM feed_post WHERE deleted_at IS NULL
        )) ORDER BY 1, 2
    """,
    # A counting source may use a deleted id again.
    "deleted": """
        SELECT kind, source_id AS source, external_id FROM (
            SELECT kind, source_id, external_id FROM feed_tombstone
            UNION SELECT 'user', source_id, external_id FROM feed_user WHERE deleted_at IS NOT NULL
            UNION SELECT 'post', source_id, external_id FROM feed_post WHERE deleted_at IS NOT NULL
        ) deleted WHERE source_id IN (SELECT name FROM feed_source WHERE NOT unlisted)
          AND external_id IS NOT NULL ORDER BY 1, 2, 3
    """,
    "restrictions": """
        SELECT kind, source_id AS source, external_id, declared_by, status, since, until,
               array_to_string(topics, ' ') AS topics
        FROM importer_restriction ORDER BY 1, 2, 3, 4
    """,
    "retired": """
        SELECT name FROM feed_retiredname
        UNION SELECT upper(username) FROM feed_user WHERE deleted_at IS NOT NULL AND NOT unlisted
        ORDER BY 1
    """,
    **{
        f"un{kind}s": RETRACTED.format(kind=kind, present=pairs.PRESENT[kind], **sides)
        for kind, sides in pairs.SIDES.items()
    },
}


def run(folder: Path, *, progress: Progress = lambda label, done, total: None) -> Manifest:
    """Export into a new or empty folder, or raise `Refusal` and leave no files in it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise Refusal(f"{folder} is not empty. Export into a new or empty folder.")
        try:
            return _write(folder, progress)
        except FileExistsError:
            raise Refusal(f"Another program is writing to {folder}.") from None
        except BaseException:
            for name in (layout.MANIFEST, *(f"{stem}.csv" for stem in QUERIES)):
                (folder / name).unlink(missing_ok=True)
            shutil.rmtree(folder / layout.IMAGES, ignore_errors=True)
            raise
    except OSError as error:
        raise Refusal(f"Cannot write to {folder}: {error.strerror}.") from None


def _write(folder: Path, progress: Progress) -> Manifest:
    site = Identity.objects.get_or_create()[0].name
    rows: dict[str, int] = {}
    own_transaction = not connection.in_atomic_block
    with transaction.atomic():
        if own_transaction:
            sql.rows("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        sql.lock(files.LOCK)
        sources = list(Source.objects.order_by("name").values_list("name", flat=True))
        exported_at = timezone.now().isoformat()
        for stem, query in QUERIES.items():
            columns = [column for column in layout.ALL_FILES[stem] if column != layout.LIKE_COUNT]
            if stem in layout.STATUS_FLAGS:
                flag = layout.STATUS_FLAGS[stem]
                place = [column.name for column in columns].index(f"{flag.name}_at")
                columns = [*columns[:place], flag, *columns[place:]]
            rows[stem] = output.write_csv(
                folder / f"{stem}.csv",
                f"SELECT {', '.join(map(_cell, columns))} FROM ({query}) exported",
                quoted=[column.name for column in columns if column.is_free_text],
            )
            progress("Exporting", len(rows), len(QUERIES))
        lost_images = _write_images(folder, rows["images"] + rows["avatars"], progress)
    manifest = Manifest(site, sources, rows, exported_at, lost_images)
    with output.create(folder / layout.MANIFEST) as file:
        file.write(orjson.dumps(manifest._asdict(), option=orjson.OPT_INDENT_2) + b"\n")
    return manifest


FILES = f"SELECT file, stem FROM ({IMAGES}) a UNION ALL SELECT file, stem FROM ({AVATARS}) b"


def _write_images(folder: Path, total: int, progress: Progress) -> int:
    """Returns how many of them the storage lacks."""
    if total:
        (folder / layout.IMAGES).mkdir(mode=0o700)
    lost = 0
    with connection.chunked_cursor() as cursor:
        cursor.execute(FILES)
        for done, (name, stem) in enumerate(cursor, 1):
            try:
                content = files.read(stem)
            except FileNotFoundError:
                lost += 1
                continue
            except OSError as error:
                raise Refusal(f"Cannot read the site's images: {error}.") from None
            with output.create(folder / name) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            progress("Exporting images", done, total)
    return lost


def _cell(column: layout.Column) -> str:
    name = f'"{column.name}"'
    if column.name == "external_id":
        marked = f"CASE WHEN {name} ~ '{EXACT_ID}' THEN '''' || {name} ELSE {escape(name)} END"
        return f"{marked} AS {name}"
    if column.is_free_text:
        return f"{escape(name)} AS {name}"
    if column.type == "timestamp":
        return f"""to_char({name}, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') AS {name}"""
    return f"{name}::text" if column.type == "boolean" else name
