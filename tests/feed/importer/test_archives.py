import csv
import io
import json
import os
import tracemalloc
import zipfile

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from engagement.models import Like
from feed.http import downloads
from feed.images import files
from feed.images.models import Image
from feed.importer import archives
from feed.models import Follow, Mute
from tests import factories
from tests.feed.images.conftest import folder  # noqa: F401
from tests.feed.moderation.staff import signed_in

PATH = "/settings/download/"


def image(owner, content, **fields):
    row = Image.objects.create(owner=owner, width=1, height=1, **fields)
    default_storage.save(files.name(row.stem), ContentFile(content))
    return row


def download(user):
    return zipfile.ZipFile(io.BytesIO(signed_in(user).post(PATH).getvalue()))


def table(archive, name):
    return list(csv.DictReader(io.StringIO(archive.read(name).decode("utf-8-sig"), newline="")))


def test_a_member_gets_ten_downloads_an_hour(user):
    client = signed_in(user)
    assert [client.post(PATH).status_code for _ in range(11)] == [200] * 10 + [429]


def test_the_archive_has_all_that_is_the_members_own_and_nothing_else(user, post, monkeypatch):
    monkeypatch.setattr(archives, "ROWS", 2)
    own = [*factories.posts(3, user), factories.post(user, parent_id=post.pk)]
    own.append(factories.post(user, hidden_at=timezone.now()))
    image(user, b"gone", post=factories.post(user, deleted_at=timezone.now()))
    image(user, b"picture", post=own[0], alt="A fern")
    image(user, b"face", is_avatar=True)
    image(post.author, b"theirs", post=post)
    Like.objects.create(user=user, post=post, created_at=None)
    Follow.objects.create(follower=user, followed=post.author)
    Mute.objects.create(user=post.author, target=user, kind="mute")

    archive = download(user)

    posts = json.loads(archive.read("posts.json"))
    assert [row["body"] for row in posts] == [row.body for row in own]
    assert [row["reply_to"] for row in table(archive, "posts.csv")] == [
        "",
        "",
        "",
        str(post.pk),
        "",
    ]
    pictures = {archive.read(row["file"]): row["alt"] for row in table(archive, "images.csv")}
    assert pictures == {b"picture": "A fern", b"face": ""}
    assert table(archive, "likes.csv")[0]["url"] == f"http://testserver/posts/{post.pk}/"
    assert [row["username"] for row in table(archive, "following.csv")] == [post.author.username]
    assert table(archive, "followers.csv") == table(archive, "muted.csv") == []
    assert json.loads(archive.read("profile.json"))["username"] == user.username


def test_text_stays_text_in_a_spreadsheet_and_is_exact_in_json(user):
    formulas, plain = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\uff1d1"], ['a;=1,"b"\n=2', "עדה"]
    for body in formulas + plain:
        factories.post(user, body=body)
    archive = download(user)
    cells = [row["body"] for row in table(archive, "posts.csv")]
    assert cells == [f"'{body}" for body in formulas] + plain
    assert [row["body"] for row in json.loads(archive.read("posts.json"))] == formulas + plain


def test_a_lost_image_is_named_and_a_failing_store_is_an_error(user, monkeypatch):
    lost = image(user, b"picture", is_avatar=True)
    default_storage.delete(files.name(lost.stem))
    assert lost.key[:12] in download(user).read("missing.txt").decode()
    monkeypatch.setattr(files, "read", lambda stem: os.read(-1, 1))
    assert signed_in(user).post(PATH).status_code == 503


def test_a_guest_gets_no_archive(db, client):
    assert client.post(PATH).url.startswith("/login/")


@pytest.fixture
def heavy(transactional_db, monkeypatch):
    """An account with 20 MB of images, on a site that buffers much less."""
    monkeypatch.setattr(downloads, "MAX_BUFFERED", 100_000)
    user, content = factories.user(), os.urandom(200_000)
    for _ in range(100):
        image(user, content)
    return user


def test_a_large_archive_is_never_in_memory(heavy, tmp_path):
    response = signed_in(heavy).post(PATH)
    tracemalloc.start()
    with (tmp_path / "data.zip").open("wb") as file:
        file.writelines(response)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    with zipfile.ZipFile(tmp_path / "data.zip") as archive:
        assert (archive.testzip(), len(table(archive, "images.csv"))) == (None, 100)
    assert peak < 4_000_000


def test_large_downloads_take_turns_and_hold_up_no_small_one(heavy):
    client = signed_in(heavy)
    unread = client.post(PATH)
    assert "Another large download" in client.post(PATH).text
    assert download(factories.user()).testzip() is None
    unread.close()
    assert download(heavy).testzip() is None
