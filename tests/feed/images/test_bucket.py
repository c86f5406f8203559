import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.storage import default_storage

from feed.images import addresses, files, uploads
from feed.images.models import Image, Orphan
from tests import factories, pictures
from tests.services import throw_away_postgres
from tests.stack import Stack, free_port, request, wait_for


def objects():
    return {each.key for each in default_storage.bucket.objects.all()}


def test_an_image_is_stored_served_and_deleted(client, user, bucket, s3, folder):
    image = uploads.add(owner_id=user.pk, file=pictures.upload())
    assert objects() == {f"site/{name}" for name in files.names(image.stem)}
    served = client.get(addresses.full(image.key), headers=factories.bearer(user))
    assert served.content.startswith(b"RIFF")
    for name in objects():
        assert image.key not in name
        assert request(s3.port, "GET", f"/{default_storage.bucket_name}/{name}").status == 403
    image.delete()
    files.sweep()
    assert not objects()
    assert not folder.exists()


def test_only_the_endpoint_is_called_whatever_the_environment_says(
    user, s3, use_bucket, monkeypatch
):
    decoy = f"http://127.0.0.1:{free_port()}"
    for name in ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_ENDPOINT_URL", "http_proxy"):
        monkeypatch.setenv(name, decoy)
    for name in ("no_proxy", "NO_PROXY", "AWS_EC2_METADATA_DISABLED"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
    called, resolve = set(), socket.getaddrinfo

    def only_the_endpoint(host, port, *args, **kwargs):
        called.add((host, port))
        assert (host, port) == ("127.0.0.1", s3.port)  # Before anything is sent.
        return resolve(host, port, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", only_the_endpoint)
    use_bucket(s3.port)
    default_storage.bucket.create()
    assert files.read(pictures.stored(user).stem)
    assert called == {("127.0.0.1", s3.port)}


def test_without_a_bucket_neither_boto3_nor_a_decoder_is_imported():
    script = """
import sys, config.wsgi, feed.images.tasks
from django.core.files.storage import default_storage
default_storage.exists("x")
print(sorted({"boto3", "botocore", "pillow_heif"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize("absent", ["bucket", "server"])
def test_an_absent_bucket_is_a_503_and_the_sweep_keeps_its_work(
    client, user, s3, use_bucket, absent
):
    image = pictures.stored(user, post=factories.post(user))
    use_bucket(s3.port if absent == "bucket" else free_port())
    form = {"file": pictures.upload()}
    assert client.post("/api/v1/images/", form, headers=factories.bearer(user)).status_code == 503
    assert client.get(addresses.full(image.key)).status_code == 503
    assert Image.objects.get() == image
    image.delete()
    if absent == "server":
        with pytest.raises(ConnectionError):
            files.sweep()
        assert Orphan.objects.filter(stem=image.stem).exists()


def test_an_absent_bucket_loses_no_draft(client, user, s3, use_bucket):
    use_bucket(s3.port)
    client.force_login(user)
    page = client.post("/posts/new/", {"body": "My only draft", "file_1": pictures.upload()})
    assert page.status_code == 503
    assert "My only draft" in page.text
    assert "cannot store images" in page.text


def test_only_one_thread_waits_for_a_bucket_that_has_stopped_answering(use_bucket):
    port = free_port()
    use_bucket(port)
    with pytest.raises(ConnectionError):
        files.read("00")
    with ThreadPoolExecutor(1) as pool, socket.create_server(("127.0.0.1", port)):
        first = pool.submit(files.read, "00")
        wait_for(default_storage.probe.locked)
        with pytest.raises(ConnectionError, match=r"does not answer\.$"):
            files.read("00")
    assert isinstance(first.exception(), ConnectionError)


def test_a_backup_moves_a_site_from_the_folder_to_a_bucket_and_back(bucket, tmp_path):
    make = "from tests import factories as f, pictures as p; print(p.avatar(f.user()).stem)"
    first, last = Stack(), Stack()
    hosted = Stack(env={"TALLYFEED_BUCKET_URL": bucket})
    with throw_away_postgres(first.data_dir):
        first.manage("migrate")
        stem = first.manage("shell", "-v0", "-c", make).strip()
        first.manage("backup", tmp_path / "from-folder")
    hosted.manage("restore", tmp_path / "from-folder")
    hosted.manage("backup", tmp_path / "from-bucket")
    last.manage("restore", tmp_path / "from-bucket")
    assert objects() == {f"site/{name}" for name in files.names(stem)}
    assert not (hosted.data_dir / "images").exists()
    for name in files.names(stem):
        assert (last.data_dir / "images" / name).read_bytes() == files.read(stem)
