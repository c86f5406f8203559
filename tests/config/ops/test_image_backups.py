import shutil
import subprocess
import zipfile

import pytest

from config.ops import backups
from config.stack import programs
from feed.images import files
from feed.images.models import Image
from tests import factories, pictures
from tests.services import throw_away_postgres
from tests.stack import Stack

ADD = """
from tests import factories, pictures
owner = factories.user("{name}")
print(pictures.stored(owner, post=factories.post(owner), alt="a\\tb\\r\\n\\\\.").stem)
"""
SWEEP = "from feed.images import files; files.sweep()"


def shell(site, script):
    return site.manage("shell", "-v0", "-c", script).strip()


def stored(site):
    folder = site.data_dir / "images"
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*.webp")}


@pytest.fixture(scope="module")
def site():
    """A site with an image that its backup holds, and no process but Postgres."""
    site = Stack()
    with throw_away_postgres(site.data_dir):
        site.manage("migrate")
        site.stem, site.backup = shell(site, ADD.format(name="ada")), site.scratch / "backup"
        site.manage("backup", site.backup)
        site.saved = stored(site)
        yield site


def test_pg_restore_and_unzip_both_open_the_one_file(site):
    script = subprocess.check_output([programs.postgres_client("pg_restore"), "-f-", site.backup])
    assert site.stem.encode() in script
    with zipfile.ZipFile(site.backup) as archive:
        assert {name: archive.read(name) for name in files.names(site.stem)} == site.saved


def test_a_restore_brings_back_deleted_images_and_drops_newer_ones(site):
    shell(site, f"from feed.images.models import Image; Image.objects.all().delete(); {SWEEP}")
    shell(site, ADD.format(name="bo"))
    assert not stored(site).keys() & site.saved.keys()
    site.manage("restore", site.backup, "--replace")
    shell(site, SWEEP)
    assert stored(site) == site.saved


@pytest.mark.parametrize("damage", ["cut", "cut at the dump's end", "flipped"])
def test_damaged_images_change_nothing(site, tmp_path, damage):
    data = bytearray(site.backup.read_bytes())
    with zipfile.ZipFile(site.backup) as archive:
        first, second = (entry.header_offset for entry in archive.infolist())
    data[second + 100] ^= 1
    (tmp_path / "damaged").write_bytes(data[: {"cut": -10, "flipped": None}.get(damage, first)])
    new = Stack(env={"DATABASE_URL": site.database_url})
    with site.connect() as database:
        table = "SELECT 'images_image'::regclass::oid"
        before = database.execute(table).fetchone()
        done = new.run("restore", tmp_path / "damaged", "--replace")
        assert database.execute(table).fetchone() == before
    assert "are damaged. Nothing was changed" in done.stderr
    assert not stored(new)


def test_lost_files_are_reported_and_cost_no_backup_of_the_rest(site, tmp_path):
    shutil.rmtree(site.data_dir / "images")
    done = site.run("backup", tmp_path / "partial")
    assert (done.returncode, "It lacks 2 of" in done.stderr) == (1, True)
    site.manage("restore", site.backup, "--replace")
    site.manage("restore", tmp_path / "partial", "--replace")
    assert stored(site) == site.saved


@pytest.mark.django_db(transaction=True)
def test_an_image_that_is_deleted_during_a_backup_is_still_in_it(user, tmp_path, monkeypatch):
    image, image_stems = pictures.stored(user), backups.image_stems

    def after_the_dump(backup):
        factories.at_once(lambda: (Image.objects.all().delete(), files.sweep()))
        return image_stems(backup)

    monkeypatch.setattr(backups, "image_stems", after_the_dump)
    assert backups.save(tmp_path / "backup") == 0
    with zipfile.ZipFile(tmp_path / "backup") as archive:
        assert archive.read(files.name(image.stem)).startswith(b"RIFF")
