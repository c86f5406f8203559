import secrets

from django.contrib.postgres.fields import ArrayField
from django.db import models

from feed.models import MAX_EXTERNAL_ID, Source, Tombstone


def _new_name() -> str:
    return f"tallyfeed-{secrets.token_hex(5)}"


class Identity(models.Model):
    """The source name that this site's own rows have in its exports. There is at most one row."""

    only = models.BooleanField(primary_key=True, default=True)
    name = models.CharField(default=_new_name)

    def __str__(self) -> str:
        return self.name


class Gap(models.Model):
    """The id that a source's post has in its thread, although the post is not stored.

    Its replies have that id as their parent. If the post arrives after all, it takes the id.
    """

    pk = models.CompositePrimaryKey("source", "external_id")
    source = models.ForeignKey(Source, models.DO_NOTHING, db_index=False, related_name="+")
    external_id = models.CharField(max_length=MAX_EXTERNAL_ID)
    post_id = models.BigIntegerField(unique=True)
    unsettled = models.BooleanField(
        db_default=False, help_text="It was filled or moved, and its thread is not corrected yet."
    )

    def __str__(self) -> str:
        return f"Gap for post {self.external_id} of {self.source_id}"


class Retraction(models.Model):
    """Something of an imported account's that was removed here, so no import brings it back.

    A trigger writes it. A foreign key would make an unlike lock its account after its like, and
    deadlock with a suspension, which locks them the other way round.
    """

    class Kind(models.TextChoices):
        LIKE = "like"
        FOLLOW = "follow"
        MUTE = "mute"
        BLOCK = "block"
        AVATAR = "avatar"
        IMAGE = "image"

    pk = models.CompositePrimaryKey("user_id", "target_id", "kind")
    user_id = models.BigIntegerField()
    target_id = models.BigIntegerField(help_text="The post, or the account, that it was of.")
    kind = models.CharField(choices=Kind)

    def __str__(self) -> str:
        return f"Removed {self.kind} of {self.target_id} by account {self.user_id}"


class Status(models.TextChoices):
    """Why a post or account is not public at its source, strictest first."""

    DELETED = "deleted"
    PRIVATE = "private"
    UNPUBLISHED = "unpublished"
    UNKNOWN = "unknown"
    # Or suspended. It is for moderators to see, so it is the only kind that an import stores.
    HIDDEN = "hidden"


class Restriction(models.Model):
    """A post or account that was not public in the last files that had it. It holds no content."""

    pk = models.CompositePrimaryKey("source", "kind", "external_id", "declared_by")
    source = models.ForeignKey(Source, models.DO_NOTHING, db_index=False, related_name="+")
    kind = models.CharField(choices=Tombstone.Kind)
    external_id = models.CharField(max_length=MAX_EXTERNAL_ID)
    declared_by = models.CharField(help_text="The source, or the site whose export had the row.")
    status = models.CharField(choices=Status)
    topics = ArrayField(models.CharField(), help_text="The columns that said so.")
    since = models.DateTimeField(
        help_text="The hidden_at or suspended_at that an import sets. Any other is a moderator's."
    )
    until = models.DateTimeField(null=True, help_text="When a suspension ends by itself.")

    class Meta:
        indexes = [
            models.Index(
                fields=["until"], condition=models.Q(until__isnull=False), name="restriction_by_end"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_status_display()} {self.kind} {self.external_id} of {self.source_id}"
