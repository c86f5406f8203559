import secrets

from django.db import models
from django.db.models.functions import Now

from engagement.keys import CascadeKey
from feed.models import Post, User

MAX_PER_POST = 4
MAX_ALT = 1_000


def new_key() -> str:
    return secrets.token_hex(16)


class Image(models.Model):
    """An upload, as it was cleaned. Its files never change, and are named by `key`."""

    key = models.CharField(unique=True, default=new_key)
    owner = CascadeKey(User, related_name="+", db_index=True)
    post = CascadeKey(Post, related_name="images", null=True, db_index=True)
    position = models.SmallIntegerField(db_default=0, default=0)
    alt = models.CharField(max_length=MAX_ALT, blank=True, db_default="", default="")
    width = models.IntegerField()
    height = models.IntegerField()
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.alt or self.key
