"""Backs the site's tables and images up to one file, and restores them. Redis needs no backup.

Both keep to the schema that holds the site. Extensions, grants and other schemas are the database
administrator's, and are left as they are.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from django.conf import settings
from django.db import connection
from psycopg.conninfo import make_conninfo

from config.ops import image_backups
from config.stack import StackError, programs, up
from config.stack.postgres import Postgres
from engagement.storage import sql

# A backup has these tables, but none of their rows.
SECRET_TABLES = (
    "django_session",  # A session's key signs its holder in.
    "engagement_dailysalt",  # It ties the day's views to readers' addresses.
    "mail_outgoingmail",  # Queued mail holds password-reset links.
)


@contextmanager
def database_running(*, create: bool) -> Iterator[None]:
    """Run the embedded Postgres for the block, if it is in use and the site is stopped."""
    server = Postgres(settings.DATA_DIR)
    with ExitStack() as started:
        if not os.environ.get("DATABASE_URL") and not server.is_listening():
            if not create and not server.folder.exists():
                raise StackError(f"There is no site in {settings.DATA_DIR}.")
            programs.require(programs.POSTGRES)
            server.holds = [started.enter_context(up.only_launcher(settings.DATA_DIR))]
            started.enter_context(server)
            started.callback(connection.close)
        yield


def database_name() -> str:
    """Which database this is, in words for the operator."""
    if not os.environ.get("DATABASE_URL"):
        return f"the embedded database in {settings.DATA_DIR}"
    connection.ensure_connection()
    server = connection.connection.info
    return f"the database {server.dbname} at {server.host}:{server.port}"


SCHEMAS_OF_TABLES = """
SELECT DISTINCT relnamespace::regnamespace::text FROM pg_class
WHERE oid IN (SELECT to_regclass(name) FROM unnest(%(tables)s::text[]) name) ORDER BY 1
"""


def site_schema() -> str:
    """The schema that has the site's tables, or that would get them. Quoted if SQL needs it."""
    tables = connection.introspection.django_table_names()
    found = sql.rows(SCHEMAS_OF_TABLES, {"tables": tables})
    match [name for (name,) in found or sql.rows("SELECT quote_ident(current_schema())") if name]:
        case [schema]:
            return str(schema)
        case []:
            raise StackError(f"The search_path of {database_name()} names no schema to use.")
        case several:
            raise StackError(
                f"The site's tables are spread over the schemas {', '.join(several)}. "
                "Move them into one with ALTER TABLE ... SET SCHEMA."
            )


def server_version() -> int:
    return connection.get_database_version()[0]


def connection_arguments() -> list[str]:
    """What connects a Postgres client to the site's database, apart from the password."""
    site = connection.settings_dict
    options = {key: value for key, value in site["OPTIONS"].items() if key != "prepare_threshold"}
    where = {key: site[key.upper()] or None for key in ("user", "host", "port")}
    target = make_conninfo("", dbname=site["NAME"], **where, **options)
    return ["--no-password", f"--dbname={target}"]


def client_environment() -> dict[str, str]:
    """It has the password, because other users of the machine can read a command line."""
    secret = connection.settings_dict["PASSWORD"]
    return {**os.environ, "PGPASSWORD": secret} if secret else dict(os.environ)


def save(file: Path) -> int:
    """Write one consistent snapshot, without blocking the site. `file` appears only when whole.

    Returns how many of the images' files were missing from the storage.
    """
    schema = site_schema()
    pg_dump = programs.postgres_clients("pg_dump", server=server_version())[0]
    # Keys and vectors hardly compress, so trying harder mostly costs time.
    dump = [str(pg_dump), *connection_arguments(), "--format=custom", "--compress=1"]
    dump += [f"--schema={schema}", "--no-subscriptions"]
    dump += [f"--exclude-table-data={schema}.{table}" for table in SECRET_TABLES]
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as folder:
        draft = Path(folder) / "draft"
        draft.touch(mode=0o600)
        with image_backups.sweep_paused():
            if subprocess.call([*dump, "--file", draft], env=client_environment()):
                raise StackError(
                    "The backup failed: pg_dump's reason is above. Nothing was written."
                )
            missing = image_backups.append(draft, image_stems(inspect(draft)))
        draft.replace(file)
    return missing


class Backup(NamedTuple):
    file: Path
    schema: str  # Where the site's tables were.
    pg_restore: Path  # One that can read the file.


def inspect(file: Path) -> Backup:
    """Raise StackError unless `file` starts like a backup of a Tallyfeed site."""
    for pg_restore in programs.postgres_clients("pg_restore", server=server_version()):
        command: list[str | Path] = [pg_restore, "--list", file.absolute()]
        listing = subprocess.run(command, capture_output=True, text=True)
        if found := re.search(r" TABLE DATA (.+) engagement_like ", listing.stdout):
            return Backup(file.absolute(), found[1], pg_restore)
    reason = listing.stderr.strip() or "it has no table of likes"
    if "unsupported version" in reason:
        raise StackError(
            f"{file} was written by a newer PostgreSQL. Install that version's client programs. "
            "Nothing was changed."
        )
    raise StackError(f"{file} is not a Tallyfeed backup ({reason}). Nothing was changed.")


def image_stems(backup: Backup) -> list[str]:
    """What names the files of each image in the dump. One from before images has none."""
    read = [str(backup.pg_restore), str(backup.file), "--file=-", "--data-only"]
    done = subprocess.run([*read, "--table=images_image"], stdout=subprocess.PIPE)
    if done.returncode:
        raise StackError("The dump cannot be read: the reason is above. Nothing was changed.")
    copy = rb"^COPY [^\n]*images_image \(([^\n]*)\) FROM stdin;\n(.*?)^\\\.$"
    if not (table := re.search(copy, done.stdout, re.MULTILINE | re.DOTALL)):
        return []
    column = table[1].split(b", ").index(b"stem")
    return [row.split(b"\t")[column].decode() for row in table[2].splitlines()]


# Drops what is in the schema and not the schema itself, which only its owner could do.
# A running site holds locks and may make this the victim of a deadlock, so it tries until it wins.
EMPTY_THE_SCHEMA = r"""
BEGIN;
SET LOCAL client_min_messages = error;
SET LOCAL search_path = :schema;
DO $$
DECLARE
    drops text[] := ARRAY(
        SELECT format('DROP %s IF EXISTS %s CASCADE', object.type, object.identity)
        FROM pg_depend member, pg_identify_object(classid, objid, 0) object
        WHERE refclassid = 'pg_namespace'::regclass
          AND refobjid = quote_ident(current_schema())::regnamespace
          AND object.schema IS NOT NULL
          AND NOT EXISTS (
              SELECT FROM pg_depend part
              WHERE (part.classid, part.objid) = (member.classid, member.objid)
                AND part.deptype IN ('e', 'i')  -- Of an extension, or of another object.
          )
    );
    statement text;
BEGIN
    LOOP
        BEGIN
            FOREACH statement IN ARRAY drops LOOP
                EXECUTE replace(replace(statement, 'DROP composite type', 'DROP type'),
                                'DROP statistics object', 'DROP statistics');
            END LOOP;
            EXIT;
        EXCEPTION WHEN deadlock_detected THEN NULL;
        END;
    END LOOP;
END $$;
"""


def load(backup: Backup) -> None:
    """Replace all that the site's schema holds with a backup, in one transaction.

    The images' files go first, beside the site's own, so no row is ever without them.
    """
    with image_backups.restored(backup.file, image_stems(backup)):
        load_tables(backup)


def load_tables(backup: Backup) -> None:
    [(old,)] = sql.rows("SELECT quote_ident(%(name)s)", {"name": backup.schema})
    new = site_schema()
    read = [str(backup.pg_restore), str(backup.file), "--file=-", f"--schema={backup.schema}"]
    read += ["--no-owner", "--no-acl", "--no-comments", "--no-publications", "--no-tablespaces"]
    write = [str(backup.pg_restore.with_name("psql")), *connection_arguments()]
    write += ["--no-psqlrc", "--quiet", "--output=/dev/null"]
    write += ["--set=ON_ERROR_STOP=1", f"--set=schema={new}"]
    with (
        suppress(BrokenPipeError),  # psql stopped at an error, which it has printed.
        subprocess.Popen(write, stdin=subprocess.PIPE, env=client_environment()) as psql,
        subprocess.Popen(read, stdout=subprocess.PIPE) as pg_restore,
    ):
        assert psql.stdin
        assert pg_restore.stdout
        psql.stdin.write(EMPTY_THE_SCHEMA.encode())
        psql.stdin.writelines(adapt(pg_restore.stdout, old=old.encode(), new=new.encode()))
        # psql's own --single-transaction would commit the first half of a damaged file.
        if not pg_restore.wait():
            psql.stdin.write(b"COMMIT;\n")
    if pg_restore.returncode or psql.wait():
        raise StackError("The restore failed: the reason is above. Nothing was changed.")


def adapt(script: IO[bytes], *, old: bytes, new: bytes) -> Iterator[bytes]:
    """pg_restore's script, moved from one schema to another. Rows and function bodies stay as is.

    pg_restore has no option for that, nor for leaving out the one setting of PostgreSQL 17 that
    older servers refuse.
    """
    body_or_schema = re.compile(rb'(\$\w*\$).*?\1|(?<![\w".])%s\.' % re.escape(old), re.DOTALL)

    def moved(lines: list[bytes]) -> bytes:
        return body_or_schema.sub(
            lambda found: found[0] if found[1] else new + b".", b"".join(lines)
        )

    statements: list[bytes] = []
    for line in script:
        if line != b"SET transaction_timeout = 0;\n":
            statements.append(line)
        if line.startswith(b"COPY ") and line.endswith(b" FROM stdin;\n"):
            yield moved(statements)
            statements.clear()
            for row in script:
                yield row
                if row == b"\\.\n":
                    break
    yield moved(statements)
