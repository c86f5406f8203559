import stat
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from engagement.storage import sql
from feed import deletion
from feed.images import files, tasks, uploads
from feed.images.cleaning import Cleaned
from feed.images.models import Image, Orphan
from feed.posts import posts
from tests import factories, pictures

CLEANED = Cleaned(1, 1, b"full", b"small")
REMOVALS = {
    "post": lambda image: posts.delete(user_id=image.owner_id, post_id=image.post_id),
    "edit": lambda image: posts.rewrite(post_id=image.post_id, images=[]),
    "account": lambda image: deletion.delete_account(user_id=image.owner_id),
    "sql": lambda image: sql.rows("DELETE FROM feed_post WHERE id = %(id)s", {"id": image.post_id}),
}


def on_disk(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*.webp")}


def test_only_the_sites_user_can_read_the_files(user, folder):
    pictures.stored(user)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.rglob("*")]}
    assert modes == {0o700, 0o600}


@pytest.mark.parametrize("way", REMOVALS)
def test_files_leave_the_disk_however_the_row_goes(user, folder, way):
    kept = pictures.stored(factories.user())
    REMOVALS[way](pictures.stored(user, post=factories.post(user)))
    deletion.purge()
    tasks.sweep()
    assert on_disk(folder) == set(files.names(kept.stem))
    assert not Orphan.objects.exists()


def test_a_deletion_that_is_rolled_back_keeps_the_files(user):
    image = pictures.stored(user)
    with transaction.atomic():
        Image.objects.all().delete()
        transaction.set_rollback(True)
    tasks.sweep()
    assert files.read(image.stem)


def test_files_whose_writer_died_are_swept_and_can_then_get_no_row(db, folder):
    image = files.write(CLEANED)
    tasks.sweep()
    assert len(on_disk(folder)) == 2
    Orphan.objects.update(due_at=timezone.now() - timedelta(seconds=1))
    with pytest.raises(FileNotFoundError):
        files.claim([image.stem])
    tasks.sweep()
    assert not on_disk(folder)


def test_an_upload_that_a_restore_overtook_is_refused_and_swept(user, folder, monkeypatch):
    write = files.write

    def overtaken(cleaned):
        image = write(cleaned)
        Orphan.objects.all().delete()
        return image

    monkeypatch.setattr(files, "write", overtaken)
    with pytest.raises(uploads.TryLater):
        uploads.add(owner_id=user.pk, file=pictures.upload())
    tasks.sweep()
    assert not on_disk(folder)


def test_files_are_not_written_where_a_rollback_would_forget_them(db):
    with pytest.raises(RuntimeError, match="durable"), transaction.atomic():
        files.write(CLEANED)


def test_the_sweep_spares_files_that_have_a_row(user):
    image = pictures.stored(user)
    Orphan.objects.create(stem=image.stem)
    tasks.sweep()
    assert files.read(image.stem)


@pytest.mark.django_db(transaction=True)
def test_the_sweep_deletes_nothing_while_its_lock_is_held(user, folder):
    pictures.stored(user).delete()
    with transaction.atomic():
        sql.lock(files.LOCK)
        factories.at_once(files.sweep)
    assert len(on_disk(folder)) == 2
    files.sweep()
    assert not on_disk(folder)


def test_only_images_files_count_as_strays(user, folder):
    kept, stray = pictures.stored(user), files.write(CLEANED)
    Orphan.objects.all().delete()
    (folder / stray.stem[:2] / "other.webp").touch()
    files.disown_strays()
    files.sweep()
    assert on_disk(folder) == {*files.names(kept.stem), f"{stray.stem[:2]}/other.webp"}
