import errno
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test import Client
from django.utils import timezone

from engagement.likes import AccountInactive
from feed.images import cleaning, receiving, tasks, uploads
from feed.images.models import Image
from feed.posts import posts
from tests import factories, pictures
from tests.stack import wait_for

URL = "/api/v1/images/"


def send(client, user, data=None):
    return client.post(URL, {"file": pictures.upload(data)}, headers=factories.bearer(user))


def test_an_upload_goes_into_a_post_and_is_served(client, user):
    upload = send(client, user, pictures.photo(orientation=6))
    assert upload.status_code == 201
    body = {"images": [{"id": upload.json()["id"], "alt": "A flag"}]}
    card = client.post("/api/v1/posts/", body, "application/json", headers=factories.bearer(user))
    [shown] = card.json()["images"]
    assert shown | {"id": upload.json()["id"]} == upload.json() | {"alt": "A flag"}
    assert (shown["width"], shown["height"]) == (48, 64)
    for url in (shown["url"], shown["thumbnail_url"]):
        assert client.get(url).content.startswith(b"RIFF")


def test_a_signed_in_browser_uploads_only_with_its_csrf_token(user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(user)
    token = client.cookies["csrftoken"] = "a" * 32
    assert client.post(URL, {"file": pictures.upload()}).status_code == 403
    sent = client.post(URL, {"file": pictures.upload()}, headers={"X-CSRFToken": token})
    assert sent.status_code == 201


def test_a_file_may_have_15_megabytes_and_no_more(client, user):
    largest = pictures.photo().ljust(cleaning.MAX_BYTES, b"\0")
    assert send(client, user, largest).status_code == 201
    refused = send(client, user, largest + b"\0")
    assert refused.status_code == 400
    assert refused.json()["error"]["fields"] == {"file": ["The file is larger than 15 MB."]}


@pytest.mark.parametrize("data", [b"", b"<svg/>"])
def test_a_refused_file_leaves_nothing(client, user, folder, data):
    assert list(send(client, user, data).json()["error"]["fields"]) == ["file"]
    assert not Image.objects.exists()
    assert not folder.exists()


def test_other_bodies_are_refused(client, user):
    headers = factories.bearer(user)
    assert client.post(URL, {"file": "text"}, headers=headers).status_code == 400
    assert client.post(URL, {}, "application/json", headers=headers).status_code == 415
    assert client.post(URL, b"x", "multipart/form-data", headers=headers).status_code == 400
    many = {"file": [pictures.upload(b"x") for _ in range(101)]}
    assert client.post(URL, many, headers=headers).status_code == 400


def test_only_routes_that_take_images_may_be_sent_more_than_a_megabyte(client, user):
    client.force_login(user)
    for path in ("/settings/", "/login/", "/api/v1/posts/", "/nowhere/"):
        assert client.post(path, {"file": pictures.upload(bytes(2**20))}).status_code == 413
    too_long = str(receiving.ImageHandler.max_body + 1)
    refused = client.post(URL, {"file": pictures.upload()}, CONTENT_LENGTH=too_long)
    assert "104,857,600 bytes" in refused.json()["error"]["message"]


def test_nothing_of_a_guests_file_is_kept(client, db, monkeypatch):
    monkeypatch.setattr(receiving, "SpooledTemporaryFile", pytest.fail)
    assert client.post(URL, {"file": pictures.upload(bytes(2**21))}).status_code == 401
    browser = Client(enforce_csrf_checks=True)
    token = browser.cookies["csrftoken"] = "a" * 32
    form = {"file": pictures.upload(bytes(2**21)), "csrfmiddlewaretoken": token}
    assert browser.post("/settings/picture/", form).url.startswith("/login/")


def test_an_account_that_was_suspended_meanwhile_gets_no_image(db, folder):
    owner = factories.user(suspended_at=timezone.now())
    with pytest.raises(AccountInactive):
        uploads.add(owner_id=owner.pk, file=pictures.upload())
    tasks.sweep()
    assert not list(folder.rglob("*.webp"))


def test_images_stop_before_the_disk_is_full(client, user, monkeypatch):
    usage = shutil.disk_usage("/")._replace(total=2**40, free=2**26)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    refused = send(client, user)
    assert (refused.status_code, refused["Retry-After"]) == (503, "5")
    assert not Image.objects.exists()


def test_a_file_that_finds_no_room_on_arrival_is_a_503(client, user, monkeypatch):
    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(receiving.SpooledTemporaryFile, "rollover", full)
    assert send(client, user, pictures.photo() + bytes(2**21)).status_code == 503


@pytest.mark.parametrize(("count", "size"), [(uploads.DAILY_IMAGES, 1), (1, uploads.DAILY_BYTES)])
def test_an_account_has_a_daily_budget(client, user, count, size):
    Image.objects.bulk_create(Image(owner=user, width=1, height=1, size=size) for _ in range(count))
    refused = send(client, user)
    assert refused.status_code == 429
    assert "200 images or 200 MB" in refused.json()["error"]["message"]
    Image.objects.update(created_at=timezone.now() - timedelta(hours=25))
    assert send(client, user).status_code == 201


@pytest.mark.django_db(transaction=True)
def test_uploads_leave_threads_for_other_members_and_other_requests(settings, monkeypatch):
    settings.WEB_THREADS, release = 4, threading.Event()
    eager, other, late = factories.users(3)
    cleaned = cleaning.Cleaned(1, 1, b"full", b"small")
    monkeypatch.setattr(cleaning, "clean", lambda *args, **options: release.wait(60) and cleaned)

    def add(owner):
        try:
            return uploads.add(owner_id=owner.pk, file=pictures.upload())
        except uploads.TryLater as error:
            return error.status
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        waiting = pool.map(add, [eager, eager, other])
        wait_for(lambda: len(uploads._in_progress) == 3)
        refused = add(eager), add(late)
        release.set()
    assert refused == (429, 503)
    assert [image.owner for image in waiting] == [eager, eager, other]
    assert add(late).owner == late


def test_only_uploads_that_no_post_took_expire(user):
    kept = {pictures.stored(user, post=factories.post(user)), pictures.avatar(user)}
    expired = pictures.stored(user)
    Image.objects.update(created_at=timezone.now() - timedelta(hours=25))
    kept.add(pictures.stored(user))
    tasks.sweep()
    assert set(Image.objects.all()) == kept
    with pytest.raises(ValidationError, match="has expired"):
        posts.create(author_id=user.pk, images=[{"id": expired.pk, "alt": ""}])
