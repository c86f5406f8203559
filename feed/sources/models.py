from django.db import models
from django.db.models.functions import Now

from engagement.keys import CascadeKey
from feed.models import Post, Source, User


class Key(models.Model):
    """What a source's backend signs in with. Only a hash is kept."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="keys")
    digest = models.BinaryField(unique=True)
    hint = models.CharField(max_length=8, help_text="How the key starts.")
    name = models.CharField(max_length=80, blank=True)
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.name or f"{self.hint}…"


class LastChoice(models.Model):
    """When a reader last liked or unliked an item, so that an older event cannot undo it."""

    pk = models.CompositePrimaryKey("user", "post")
    user = CascadeKey(User, related_name="+")
    post = CascadeKey(Post, related_name="+", db_index=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Choice of account {self.user_id} about post {self.post_id}"
