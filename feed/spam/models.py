from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from engagement.keys import CascadeKey
from feed.models import User


class Standing(models.Model):
    """What is known of an account that signed itself up. Most have no row."""

    account = CascadeKey(User, related_name="+")
    trusted = models.BooleanField(db_default=False, help_text="A moderator lifted its limits.")
    established = models.BooleanField(
        db_default=False, help_text="It outgrew its limits, and an established member liked it."
    )
    flagged_at = models.DateTimeField(null=True, help_text="Set while it waits for a moderator.")
    flagged_for = models.CharField(db_default="")

    class Meta:
        verbose_name = "flagged account"
        constraints = [models.UniqueConstraint(fields=["account"], name="one_standing_each")]
        indexes = [
            models.Index(fields=["id"], condition=Q(flagged_at__isnull=False), name="flag_queue")
        ]

    def __str__(self) -> str:
        return f"Standing of account {self.account_id}"


class Use(models.Model):
    """What one write took from a newcomer's allowance. Deleting the post gives nothing back."""

    account = CascadeKey(User, related_name="+", db_index=True)
    created_at = models.DateTimeField(db_index=True)
    posts = models.IntegerField(default=0)
    replies = models.IntegerField(default=0)
    links = models.IntegerField(default=0)
    mentions = models.IntegerField(default=0)

    def __str__(self) -> str:
        return f"Use by account {self.account_id}"


class Fingerprint(models.Model):
    """Hashes of a newcomer's post. They outlive the post and the account, and hold no text."""

    post_id = models.BigIntegerField(unique=True)
    author_id = models.BigIntegerField()
    created_at = models.DateTimeField(db_index=True)
    sketch = ArrayField(models.BigIntegerField(), help_text="The smallest hashes of its text.")
    addresses = ArrayField(models.BigIntegerField(), help_text="A hash of each outside link.")
    withdrawn = models.BooleanField(default=False, help_text="Its author deleted it.")

    class Meta:
        indexes = [models.Index(fields=["author_id", "created_at"], name="fingerprint_by_author")]

    def __str__(self) -> str:
        return f"Fingerprint of post {self.post_id}"
