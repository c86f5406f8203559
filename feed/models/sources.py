from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils.crypto import salted_hmac

MAX_EXTERNAL_ID = 200


class Source(models.Model):
    """An imported community, or a site that counts here. Its ids mean nothing in another's."""

    name = models.CharField(primary_key=True, max_length=100)
    unlisted = models.BooleanField(
        db_default=False,
        default=False,
        editable=False,
        help_text="It is a site that counts its own items here, and no part of the community.",
    )
    # The rest means nothing for an imported community.
    origins = ArrayField(
        models.CharField(),
        blank=True,
        db_default=[],
        default=list,
        help_text="The sites whose pages may call from a browser, such as https://example.com.",
    )
    guest_likes = models.BooleanField(
        db_default=False, default=False, help_text="Readers may like without signing in."
    )
    max_browser_items = models.PositiveIntegerField(
        db_default=10_000,
        default=10_000,
        help_text="How many items browsers may create that its backend has not named.",
    )
    secret_seed = models.CharField(
        db_default="",
        default="",
        editable=False,
        help_text="The secret that signs its readers' tokens is made from this.",
    )
    viewer_salt = models.CharField(
        db_default="",
        default="",
        editable=False,
        help_text="Hashes the viewers that its backend names. It never changes.",
    )

    def __str__(self) -> str:
        return self.name

    @property
    def secret(self) -> str:
        """What signs its readers' tokens. It takes the site's key too, so no backup holds it."""
        digest = salted_hmac("source secret", self.secret_seed, algorithm="sha256").hexdigest()
        return self.secret_seed and digest


class Importable(models.Model):
    source = models.ForeignKey(
        Source, models.DO_NOTHING, null=True, blank=True, db_index=False, related_name="+"
    )
    external_id = models.CharField(max_length=MAX_EXTERNAL_ID, null=True, blank=True)  # noqa: DJ001
    unlisted = models.BooleanField(
        db_default=False,
        default=False,
        editable=False,
        help_text="As its source is. Only that source can reach it.",
    )

    class Meta:
        abstract = True
        constraints = [
            models.UniqueConstraint(
                fields=["external_id", "source"],
                condition=Q(external_id__isnull=False),
                name="%(class)s_once_per_source",
            )
        ]


class Tombstone(models.Model):
    """An imported account or post that was deleted here, and that no import may bring back."""

    class Kind(models.TextChoices):
        USER = "user"
        POST = "post"

    pk = models.CompositePrimaryKey("source", "kind", "external_id")
    source = models.ForeignKey(Source, models.DO_NOTHING, db_index=False, related_name="+")
    kind = models.CharField(choices=Kind)
    external_id = models.CharField(max_length=MAX_EXTERNAL_ID)

    def __str__(self) -> str:
        return f"Deleted {self.kind} {self.external_id} of {self.source_id}"
