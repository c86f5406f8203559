import secrets

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from engagement.keys import CascadeKey
from feed.models import Post, User

MAX_PER_POST = 4
MAX_ALT = 1_000
# An upload that is waiting for its post.
UNATTACHED = Q(post=None, is_avatar=False)


def new_key() -> str:
    return secrets.token_hex(16)


class Image(models.Model):
    """An upload, as it was cleaned. Its files never change, and go when the row does."""

    key = models.CharField(unique=True, default=new_key)
    # Never shown, so that an image's address leads nowhere in a bucket that was left open.
    stem = models.CharField(unique=True, default=new_key, help_text="Names its files.")
    # The site's logo has none, so it outlives the account that uploaded it.
    owner = CascadeKey(User, related_name="+", null=True)
    is_avatar = models.BooleanField(db_default=False, default=False)
    post = CascadeKey(Post, related_name="images", null=True, db_index=True)
    position = models.SmallIntegerField(db_default=0, default=0)
    alt = models.CharField(max_length=MAX_ALT, blank=True, db_default="", default="")
    width = models.IntegerField()
    height = models.IntegerField()
    size = models.IntegerField(db_default=0, default=0, help_text="Of its files, in bytes.")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [
            models.Index(fields=["owner", "created_at"], name="image_by_owner"),
            models.Index(fields=["created_at"], condition=UNATTACHED, name="image_unattached"),
        ]

    def __str__(self) -> str:
        return self.alt or self.key


class Orphan(models.Model):
    """Files that no image owns: they are being written, or a trigger saw their row deleted."""

    stem = models.CharField(primary_key=True)
    due_at = models.DateTimeField(
        db_default=Now(), db_index=True, help_text="From then on, the sweep may delete them."
    )

    def __str__(self) -> str:
        return self.stem
