import stat

import psycopg
import pytest

from config.stack.postgres import Postgres
from tests.stack import Stack, free_port


@pytest.fixture(scope="module")
def site():
    with Stack(env={"TALLYFEED_WEB_WORKERS": "1"}) as site:
        site.tokens = site.manage("token", "ada", "bo", "cy", "--create").split()
        post = site.request("POST", "/api/v1/posts/", {"body": "Kept"}, token=site.tokens[0])
        site.post = post.json()["id"]
        like(site, site.tokens[1])
        yield site


@pytest.fixture(scope="module")
def backup(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backups")
    site.manage("backup", folder)
    (file,) = folder.iterdir()
    return file


def like(site, token):
    return site.request("POST", f"/api/v1/posts/{site.post}/like/", token=token).json()


def counts(site):
    """The live count and the display count."""
    live = site.request("GET", f"/api/v1/posts/{site.post}/").json()
    (display,) = site.request("GET", f"/api/v1/counts/?posts={site.post}").json()["results"]
    return live["like_count"], display["like_count"]


def test_a_backup_is_private_and_never_overwritten(site, backup):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "already exists" in site.run("backup", backup).stderr


def test_a_running_site_goes_back_to_its_backup_only_when_told_to_discard(site, backup):
    like(site, site.tokens[2])
    assert "--replace" in site.run("restore", backup).stderr
    assert counts(site) == (2, 2)

    site.manage("restore", backup, "--replace")
    assert counts(site) == (1, 1)
    assert like(site, site.tokens[2]) == {"liked": True, "changed": True, "like_count": 2}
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
        assert database.execute("SELECT count(*) FROM engagement_like").fetchone() == (1,)


def test_an_ordinary_account_restores_and_backs_up_through_database_url(backup, tmp_path):
    port = free_port()
    tcp = {"listen_addresses": "127.0.0.1", "port": str(port)}
    with Postgres(tmp_path / "server", durable=False, settings=tcp) as server:
        with psycopg.connect(server.url, autocommit=True) as admin:
            admin.execute("CREATE USER owner PASSWORD 'p@ss word'")
            admin.execute("CREATE DATABASE feed OWNER owner")
        host = Stack(
            env={"DATABASE_URL": f"postgresql://owner:p%40ss%20word@127.0.0.1:{port}/feed"}
        )
        host.manage("restore", backup)
        host.manage("backup", tmp_path / "again")
        likes = host.manage("dbshell", "--", "-Atc", "SELECT count(*) FROM engagement_like")
    assert likes == "1\n"
    assert not Postgres(host.data_dir).folder.exists()
