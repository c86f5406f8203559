import io
import re
import shlex
import stat
import subprocess

import psycopg
import pytest

from config.ops import backups
from config.stack import paths, programs
from config.stack.postgres import Postgres
from tests.services import throw_away_postgres
from tests.stack import Stack, free_port

BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0"}
MAKE_SECRETS = """
from django.core.mail import send_mail
from django.db import transaction
from django.test import Client
Client().force_login(User.objects.get(username="ada"))
with transaction.atomic():
    send_mail("Reset", "the-reset-link", None, ["ada@example.org"])
    OutgoingMail.objects.update(next_attempt_at="2999-01-01T00:00Z")
"""


@pytest.fixture(scope="module")
def site():
    with Stack(env={"TALLYFEED_WEB_WORKERS": "1"}) as site:
        site.tokens = site.manage("token", "ada", "bo", "cy", "--create").split()
        post = site.request("POST", "/api/v1/posts/", {"body": "Kept"}, token=site.tokens[0])
        site.post = post.json()["id"]
        like(site, site.tokens[1])
        site.request("POST", "/api/v1/views/", {"posts": [site.post]}, headers=BROWSER)
        site.key = site.manage("source", "shop").split()[-1]
        send_events(site)
        site.manage("shell", "-c", MAKE_SECRETS)
        yield site


@pytest.fixture(scope="module")
def backup(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backups")
    site.manage("backup", folder)
    (file,) = folder.iterdir()
    return file


def like(site, token):
    return site.request("POST", f"/api/v1/posts/{site.post}/like/", token=token).json()


def send_events(site):
    events = [
        {"type": "like", "item": "mug", "reader": "eve", "at": "2020-03-01T12:00Z"},
        {"type": "view", "item": "mug", "viewer": "v", "at": "2020-03-01T12:00Z"},
    ]
    path = "/api/v1/sources/shop/events/"
    return site.request("POST", path, {"events": events}, token=site.key).json()


def counts(site):
    """The live count and the display count."""
    live = site.request("GET", f"/api/v1/posts/{site.post}/").json()
    (display,) = site.request("GET", f"/api/v1/counts/?posts={site.post}").json()["results"]
    return live["like_count"], display["like_count"]


def test_a_backup_is_private_and_never_overwritten(site, backup):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "already exists" in site.run("backup", backup).stderr


def test_a_backup_holds_no_session_salt_token_or_queued_mail(site, backup):
    script = subprocess.check_output(
        [programs.postgres_client("pg_restore"), "-f-", backup], text=True
    )
    with site.connect() as database:
        [(session,)] = database.execute("SELECT session_key FROM django_session")
        [(salt,)] = database.execute("SELECT salt FROM engagement_dailysalt")
        assert database.execute("SELECT FROM mail_outgoingmail").rowcount == 1
    assert "Kept" in script
    for secret in (session, salt.hex(), *site.tokens, site.key):
        assert secret not in script
    assert "CREATE TABLE public.mail_outgoingmail" in script
    assert "COPY public.mail_outgoingmail" not in script


def test_a_running_site_goes_back_to_its_backup_only_when_told_to_discard(site, backup):
    like(site, site.tokens[2])
    assert "--replace" in site.run("restore", backup).stderr
    assert counts(site) == (2, 2)

    salts = "SELECT * FROM engagement_dailysalt"
    with site.connect() as database:
        before = database.execute(salts).fetchall()
        said = site.manage("restore", backup, "--replace")
        assert database.execute(salts).fetchall() == before
    assert said == f"Restored {backup} into the embedded database in {site.data_dir}.\n"
    assert counts(site) == (1, 1)
    assert like(site, site.tokens[2]) == {"liked": True, "changed": True, "like_count": 2}
    assert send_events(site) == {"changed": 0, "unchanged": 2, "rejected": []}
    assert len(site.request("GET", "/api/v1/posts/").json()["results"]) == 1
    site.manage("reconcile", "--dry-run")


@pytest.mark.parametrize("keep", [slice(-200), slice(200, None)], ids=["cut short", "no backup"])
def test_a_damaged_file_changes_nothing(site, backup, tmp_path, keep):
    like(site, site.tokens[2])
    damaged = tmp_path / "damaged"
    damaged.write_bytes(backup.read_bytes()[keep])
    done = site.run("restore", damaged, "--replace")
    assert done.returncode == 1
    assert "Nothing was changed" in done.stderr
    assert counts(site) == (2, 2)


def test_a_new_machine_restores_and_backs_up_with_the_site_stopped(backup, tmp_path):
    new = Stack(data_dir=tmp_path / "data")
    assert "There is no site" in new.run("backup", tmp_path / "again").stderr
    new.manage("restore", backup)
    new.manage("backup", tmp_path / "again")
    assert not Postgres(new.data_dir).is_listening()
    with Postgres(new.data_dir), new.connect() as database:
        # One of the community's, and one of the source's.
        assert database.execute("SELECT count(*) FROM engagement_like").fetchone() == (2,)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    tcp = {"listen_addresses": "127.0.0.1", "port": str(free_port())}
    with throw_away_postgres(tmp_path_factory.mktemp("server"), settings=tcp) as server:
        with psycopg.connect(server.url, autocommit=True) as admin:
            admin.execute("CREATE USER site PASSWORD 'p@ss word'")
        yield server


def external_database(server, name, setup, options=""):
    """Make a database as its administrator would, and return the URL of its ordinary role."""
    with psycopg.connect(server.url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} {options}")
    with psycopg.connect(server.url, dbname=name) as admin:
        admin.execute(setup)
    return f"postgresql://site:p%40ss%20word@127.0.0.1:{server.settings['port']}/{name}"


SETUPS = {
    "owner": "ALTER DATABASE owner OWNER TO site",
    "all_rights": """
        GRANT ALL ON SCHEMA public TO site;
        ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO PUBLIC;
        CREATE EXTENSION pg_stat_statements;
        CREATE EXTENSION pg_trgm;
        CREATE SCHEMA monitoring CREATE TABLE samples ();
        CREATE PUBLICATION everything FOR TABLES IN SCHEMA monitoring
    """,
    "own_schema": "CREATE SCHEMA AUTHORIZATION site; CREATE TABLE public.neighbour ()",
    "quoted_schema": """
        CREATE SCHEMA "My Feed" AUTHORIZATION site;
        ALTER DATABASE quoted_schema SET search_path = "My Feed"
    """,
}
ADMINISTRATORS_OBJECTS = """
SELECT ARRAY(SELECT (oid, nspacl)::text FROM pg_namespace WHERE nspname !~ '^pg_' ORDER BY oid),
       ARRAY(SELECT oid FROM pg_extension ORDER BY oid),
       ARRAY(SELECT oid FROM pg_class WHERE relname IN ('samples', 'neighbour'))
"""


@pytest.mark.parametrize("name", SETUPS)
def test_an_ordinary_role_restores_and_backs_up_its_own_tables(server, backup, tmp_path, name):
    host = Stack(env={"DATABASE_URL": external_database(server, name, SETUPS[name])})
    where = f"the database {name} at 127.0.0.1:{server.settings['port']}."
    with host.connect() as database:
        before = database.execute(ADMINISTRATORS_OBJECTS).fetchone()
        assert where in host.manage("restore", backup)
        assert where in host.manage("backup", tmp_path / "again")
        host.manage("restore", tmp_path / "again", "--replace")
        assert database.execute(ADMINISTRATORS_OBJECTS).fetchone() == before

        database.execute("INSERT INTO engagement_like (user_id, post_id) VALUES (3, 1)")
        assert database.execute("SELECT likes FROM engagement_live('{1}')").fetchone() == (2,)
    assert not Postgres(host.data_dir).folder.exists()


def test_a_database_that_search_cannot_use_is_refused_before_it_is_filled(server, backup):
    url = external_database(
        server, "plain", "GRANT ALL ON SCHEMA public TO site", "LOCALE 'C' TEMPLATE template0"
    )
    host = Stack(env={"DATABASE_URL": url})
    assert "locale" in host.run("restore", backup).stderr
    with host.connect() as database:
        assert database.execute("SELECT to_regclass('feed_post')").fetchone() == (None,)


def test_moving_to_another_schema_changes_no_row_and_no_function_body():
    script = (
        b"SET transaction_timeout = 0;\n"
        b"CREATE FUNCTION %(schema)s.f() AS $_$\nSELECT post.id FROM feed_post post $_$;\n"
        b"COPY %(schema)s.t (a) FROM stdin;\npost.id $$\nSET transaction_timeout = 0;\n\\.\n"
        b"SELECT pg_catalog.setval('%(schema)s.t_id_seq', 1, true);\n"
    )
    moved = backups.adapt(io.BytesIO(script % {b"schema": b"post"}), old=b"post", new=b'"A b"')
    assert b"".join(moved) == script.partition(b"\n")[2] % {b"schema": b'"A b"'}


def test_the_manuals_command_line_finds_a_database_url_with_an_ampersand(server, backup, tmp_path):
    url = external_database(server, "manual", "GRANT ALL ON SCHEMA public TO site")
    (tmp_path / "env").write_text(f"DATABASE_URL={url}?sslmode=disable&application_name=feed\n")
    manual = (paths.ROOT / "docs/operations.md").read_text()
    (options,) = re.findall(
        r"^runuser .*/bin/tallyfeed (.*) createsuperuser$", manual, re.MULTILINE
    )
    options = options.replace("/etc/tallyfeed.env", str(tmp_path / "env"))
    host = Stack()
    assert "into the database manual at" in host.manage(*shlex.split(options), "restore", backup)
    assert not Postgres(host.data_dir).folder.exists()
