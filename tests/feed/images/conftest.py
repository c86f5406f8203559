import os
import secrets
import sys

import pytest
from django.core.files.storage import default_storage

from config import addresses
from config.stack.process import Process, accepts_connections
from tests.stack import free_port


@pytest.fixture(autouse=True)
def folder(settings, tmp_path):
    """An empty folder of images for each test."""
    location = tmp_path / "images"
    default = {"BACKEND": "feed.images.folder.Folder", "OPTIONS": {"location": location}}
    settings.STORAGES = settings.STORAGES | {"default": default}
    return location


class S3Server(Process):
    def __init__(self):
        self.port = free_port()
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)]
        super().__init__("moto", command, env=os.environ | {"AWS_EC2_METADATA_DISABLED": "true"})

    def is_ready(self):
        return accepts_connections(("127.0.0.1", self.port))


@pytest.fixture(scope="package")
def s3():
    with S3Server() as server:
        yield server


@pytest.fixture
def use_bucket(settings, folder):
    """Point the site at a bucket on this port of loopback, and return the setting's value."""

    def use(port):
        url = f"http://key:se%2Fcret@127.0.0.1:{port}/b{secrets.token_hex(8)}/site"
        default = {"BACKEND": "feed.images.bucket.Bucket", "OPTIONS": addresses.bucket(url)}
        settings.STORAGES = settings.STORAGES | {"default": default}
        return url

    return use


@pytest.fixture
def bucket(s3, use_bucket):
    """The site keeps its images in a new bucket. Returns the setting's value."""
    url = use_bucket(s3.port)
    default_storage.bucket.create()
    return url
