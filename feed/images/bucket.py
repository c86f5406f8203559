"""Images in an S3-compatible bucket. Only the setting that names one imports this, and boto3."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from django.core.files.base import ContentFile
from storages.backends.s3 import S3Storage
from storages.utils import clean_name

CONFIG = Config(
    # The mode "auto", which the environment could choose, asks a metadata address for the region.
    defaults_mode="legacy",
    proxies={},
    s3={"addressing_style": "path"},
    signature_version="s3v4",
    connect_timeout=2,
    read_timeout=5,
    retries={"mode": "standard", "total_max_attempts": 2},
    # Many stores other than Amazon's refuse the newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


class Bucket(S3Storage):
    """It calls its endpoint alone, with the keys it was given, and fails with `OSError`."""

    def __init__(self, **options: str) -> None:
        super().__init__(client_config=CONFIG, security_token=None, session_profile=None, **options)
        self.transfer_config.use_threads = False
        self.failing, self.probe = False, threading.Lock()

    def _open(self, name: str, mode: str = "rb") -> File:
        # One request. The parent makes three, and the last only when the file is read.
        with self._calling():
            found = self.bucket.Object(self._normalize_name(clean_name(name))).get()
            return ContentFile(found["Body"].read(), name)

    def _save(self, name: str, content: File) -> str:
        with self._calling():
            return super()._save(name, content)

    def delete(self, name: str) -> None:
        with self._calling():
            super().delete(name)

    def exists(self, name: str) -> bool:
        with self._calling():
            return super().exists(name)

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with self._calling():
            return super().listdir(name)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """While the bucket does not answer, only one thread at a time waits for it."""
        if self.failing and self.probe.locked():
            raise ConnectionError("The bucket does not answer.")
        turn: Any = self.probe if self.failing else nullcontext()
        with turn:
            try:
                yield
            except BotoCoreError as error:
                self.failing = True
                raise ConnectionError(f"The bucket does not answer: {error}") from error
            except ClientError as error:
                missing = error.response["Error"].get("Code") == "NoSuchKey"
                raise (FileNotFoundError if missing else OSError)(str(error)) from error
            self.failing = False
