import io
import os
import stat

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError
from PIL import Image as Pillow

from feed.images import avatars, files
from feed.images.models import Image, Orphan
from feed.importer import exporting, loading
from feed.models import Post, User
from feed.posts import posts
from tests import factories, pictures
from tests.feed.importer.conftest import POSTS, USERS, details, numbers, printed, start_over


def shown():
    """By post, its images' descriptions and content, and by account its avatar's."""
    found = {
        post.title: [
            (each.alt, each.width, each.height, files.read(each.stem))
            for each in post.images.order_by("position")
        ]
        for post in Post.objects.filter(has_images=True, deleted_at=None)
    }
    for user in User.objects.exclude(avatar=""):
        found[user.username] = files.read(Image.objects.get(key=user.avatar).stem)
    return found


def test_an_export_carries_images_and_avatars_unchanged(user, export):
    album, bare, hidden, deleted = (factories.post(user, title=title) for title in "abcd")
    for position in (2, 0, 1):
        pictures.stored(user, post=album, position=position, alt=f"={position}", size=(40, 30))
    for post in (bare, hidden, deleted, None):
        pictures.stored(user, post=post)
    pictures.avatar(user)
    Post.objects.filter(pk=bare.pk).update(title="", body="")
    Post.objects.filter(pk=hidden.pk).update(hidden_at=hidden.created_at)
    posts.delete_many([deleted.pk])
    before, path = shown(), export()
    assert [stat.S_IMODE(file.stat().st_mode) for file in path.glob("images/*")] == [0o600] * 6

    start_over()
    assert numbers(loading.run(path).files["images"]) == (5, 0, 0)
    assert [alt for alt, *_ in shown()["a"]] == ["=0", "=1", "=2"]
    assert not any(outcome.created for outcome in loading.run(path).files.values())
    assert (shown(), Image.objects.count(), Orphan.objects.count()) == (before, 6, 0)


def test_a_folders_images_are_cleaned_as_uploads_are(db, folder):
    path = folder(
        users=USERS,
        posts=POSTS,
        images="post,file,alt\n10,a.jpg,Turned\n",
        avatars="user,file\n1,a.jpg\n",
        a_jpg=pictures.photo(orientation=6),
    )
    dry = loading.run(path, dry_run=True)
    assert not Orphan.objects.exists()
    assert loading.run(path).files == dry.files
    [(alt, *size, content)] = shown()["First"]
    assert (alt, size, pictures.SECRET in content) == ("Turned", [48, 64], False)
    assert Pillow.open(io.BytesIO(shown()["ada"])).size == (48, 48)


def test_only_images_inside_the_folder_are_read(db, folder):
    names = ["../out.png", "link.png", "https://example.org/a.png", "no.png", "pipe", "users.csv"]
    path = folder(users=USERS, posts=POSTS)
    (outside := path.parent / "out.png").write_bytes(pictures.encode())
    (path / "link.png").symlink_to(outside)
    os.mkfifo(path / "pipe")
    lines = [f"{10 + n // 4},{name}\n" for n, name in enumerate([outside, *names])]
    (path / "images.csv").write_text("post,file\n" + "".join(lines))
    *reasons, no_image = [row[3] for row in details(loading.run(path))]
    assert reasons == [
        *["file is outside the folder"] * 3,
        "file is an address, and an import downloads nothing",
        *["file is not in the folder"] * 2,
    ]
    assert (no_image[:5], shown()) == ("file:", {})


def test_a_rejected_image_can_be_fixed_and_keeps_its_position(load):
    listed = {
        "users": USERS,
        "posts": POSTS + "12,1,,,2020-01-01,\n13,1,,,2020-01-01,\n",
        "images": "post,file,alt\n10,a.png,A\n10,b.png,B\n10,b.png,\n12,a.png,Alone\n",
        "b_png": pictures.encode(),
    }
    report = load(**listed)
    assert report.files["posts"].rejected == {"it has neither a title nor a body": 2}
    report = load(**listed, a_png=pictures.encode())
    assert [numbers(report.files[stem]) for stem in ("posts", "images")] == [(1, 2, 1), (2, 2, 0)]
    alts = {title: [alt for alt, *_ in images] for title, images in shown().items()}
    assert alts == {"First": ["A", "B"], "": ["Alone"]}


def test_a_fifth_image_is_rejected(load):
    lines = "".join(f"10,{n}.png\n" for n in range(5))
    report = load(users=USERS, posts=POSTS, images="post,file\n" + lines)
    assert details(report)[-1][3:] == ("a post can have at most 4 images", "4.png")


def test_no_import_brings_back_a_removed_image_even_after_a_move(load, export):
    listed = {
        "users": USERS,
        "posts": POSTS,
        "images": "post,file\n10,a.png\n",
        "avatars": "user,file\n1,a.png\n",
        "a_png": pictures.encode(),
    }
    load(**listed)
    avatars.remove(user_id=User.objects.get(username="ada").pk)
    Image.objects.all().delete()
    load(**listed)
    path = export()
    start_over()
    assert numbers(loading.run(path).files["takedowns"]) == (2, 0, 0)
    load(**listed)
    assert not Image.objects.exists()


def test_an_export_counts_lost_files_and_fails_whole_without_its_storage(
    post, tmp_path, monkeypatch
):
    image = pictures.stored(post.author, post=post)
    default_storage.delete(files.name(image.stem))
    assert exporting.run(tmp_path / "one").lost_images == 1

    def unreachable(stem):
        raise ConnectionRefusedError

    monkeypatch.setattr(files, "read", unreachable)
    with pytest.raises(CommandError, match="Cannot read the site's images"):
        printed("export_data", tmp_path / "two")
    assert not list((tmp_path / "two").iterdir())
