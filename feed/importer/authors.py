"""Keeping the posts whose author is not among the users.

Such an author gets a stand-in: an account under the author's id, which a later users file fills in.
"""

from feed.importer import identities, plans, statuses, threads, values
from feed.importer.folders import Folder
from feed.importer.plans import Planner

# The start of a stand-in's unusable password. Once its owner sets one, it is no stand-in.
MARK = "!stand-in-"

KNOWN = f"""(
    SELECT id FROM staged_users WHERE id IS NOT NULL
    UNION ALL
    SELECT external_id FROM {identities.existing("user")} here WHERE source_id = %(source)s
    UNION ALL
    SELECT external_id FROM importer_restriction WHERE (source_id, kind) = (%(source)s, 'user')
) known (key)"""
UNKNOWN = f"SELECT author FROM staged_posts WHERE author <> '' EXCEPT SELECT key FROM {KNOWN}"
# A file may give a username for an id, show the id 1002 as 1,002, or have NULL or #REF! for nobody.
RESPELL = f"""
WITH respelled AS (
    SELECT author AS written, CASE
        WHEN named.id IS NOT NULL THEN named.id
        WHEN lower(author) = ANY(%(empty)s) OR author ~ %(error)s THEN ''
        WHEN author ~ %(grouped)s AND (SELECT NOT bool_or(key ~ %(grouped)s) FROM {KNOWN})
            THEN regexp_replace(author, '[^0-9]', '', 'g')
        WHEN normalize(author, NFKC) ~ '^[0-9]+$' THEN normalize(author, NFKC)
        ELSE author END AS meant
    FROM unknown_authors LEFT JOIN (
        SELECT lower(username) AS name, min(id) AS id FROM (
            SELECT username, id FROM staged_users
            UNION ALL SELECT username, external_id FROM feed_user WHERE source_id = %(source)s
        ) every WHERE id <> '' GROUP BY 1 HAVING count(DISTINCT id) = 1
    ) named ON name = lower(author) AND author !~ '^[0-9]+$'
), changed AS (
    UPDATE staged_posts SET author = meant FROM respelled
    WHERE author = written AND meant <> written RETURNING line, written, meant
)
INSERT INTO staged_changes
SELECT 'posts', line, 'changed', 'author names nobody, so it is left out', written
FROM changed WHERE meant = '' AND lower(written) <> ALL(%(nulls)s)
"""
SPREADSHEET_ERROR = "^#[A-Z/0]+[!?]$|^#N/A$"


def prepare(planner: Planner) -> None:
    """Make each `author` an id, and leave in `unknown_authors` those that no account has."""
    planner.materialize("unknown_authors", UNKNOWN)
    if planner.run("SELECT 1 FROM unknown_authors LIMIT 1"):
        planner.run(
            RESPELL,
            empty=[*statuses.EMPTY, "0"],
            nulls=list(values.NOTHING),
            error=SPREADSHEET_ERROR,
            grouped=threads.GROUPED,
        )
        planner.run("DROP TABLE unknown_authors")
        planner.materialize("unknown_authors", UNKNOWN)


UNREADABLE = "SELECT 1 FROM staged_users WHERE id IS NULL LIMIT 1"
WANTED = f"""
SELECT author, min(created_at) AS first, row_number() OVER (ORDER BY author) AS place
FROM (
    SELECT author, created_at FROM staged_posts post JOIN unknown_authors USING (author)
    WHERE problem IS NULL AND NOT EXISTS (
        SELECT FROM statuses_posts WHERE origin_id = post.id AND action = 'withhold'
    ) AND NOT EXISTS (
        SELECT FROM {identities.existing("post")} here
        WHERE (source_id, here.external_id) = (%(source)s, post.id)
    )
    UNION ALL
    -- A program wrote a dump's ids, so a liker who is not among its users is no slip.
    SELECT "user", created_at FROM staged_likes
    WHERE %(is_dump)s AND problem IS NULL AND NOT EXISTS (SELECT FROM {KNOWN} WHERE key = "user")
      AND post IN (SELECT id FROM staged_posts WHERE status IS NULL)
) needed
GROUP BY 1
"""
BATCH = "SELECT author, first FROM stand_ins WHERE place BETWEEN %(first)s AND %(last)s"
# Rows that are in no file have the line 0.
ADD = """
INSERT INTO staged_users (line, id, username, valid_name, display_name, email, bio, created_at)
SELECT 0, author, name, name,
       CASE WHEN author = name OR author ~ '^[0-9]+$|@' THEN '' ELSE left(author, 80) END,
       '', '', first
FROM unnest(%(authors)s::text[], %(names)s::text[], %(firsts)s::timestamp[])
    new (author, name, first)
"""
# Posts without an author belong to an account with the empty id, which no row of a file can have.
ADD_PLACEHOLDER = """
INSERT INTO staged_users (line, id, username, valid_name, display_name, email, bio)
SELECT 0, '', %(name)s, %(name)s, 'Unknown author', '', ''
WHERE EXISTS (SELECT FROM staged_posts WHERE author = '')
"""
LIST = """
INSERT INTO staged_changes
SELECT 'posts', post.line, 'changed', 'author is not among the users, so it gets a stand-in',
       author
FROM staged_posts post JOIN staged_users added ON (added.id, added.line) = (author, 0)
WHERE author <> ''
"""


def add_stand_ins(planner: Planner, folder: Folder, *, has_statuses: bool) -> None:
    """Stage the accounts that the posts need and the users file lacks. An export lacks none."""
    planner.run(ADD_PLACEHOLDER, name=values.valid_name(f"unknown_{planner.parameters['source']}"))
    # A users file that is empty, or a row of it that cannot be read, may have lost the word that
    # an author is not public.
    is_lost = "users" in folder.files and not folder.files["users"].stat().st_size
    if (
        folder.manifest
        or (is_lost and not folder.dump)
        or (has_statuses and planner.run(UNREADABLE))
    ):
        return
    planner.materialize("stand_ins", WANTED, is_dump=bool(folder.dump))
    [(total,)] = planner.run("SELECT count(*) FROM stand_ins")
    for first in range(1, total + 1, plans.BATCH):
        rows = planner.run(BATCH, first=first, last=first + plans.BATCH - 1)
        authors, firsts = map(list, zip(*rows, strict=True))
        planner.run(ADD, authors=authors, firsts=firsts, names=list(map(_username, authors)))
    if total:
        planner.run(LIST)


def _username(author: str) -> str:
    # An id may be an email address, which is not for readers to see.
    name = author.partition("@")[0] or author
    return values.valid_name(f"user{name}" if name.isdigit() else name)
