import secrets

from django.db import models


def _new_name() -> str:
    return f"tallyfeed-{secrets.token_hex(5)}"


class Identity(models.Model):
    """The source name that this site's own rows have in its exports. There is at most one row."""

    only = models.BooleanField(primary_key=True, default=True)
    name = models.CharField(default=_new_name)

    def __str__(self) -> str:
        return self.name


class Retraction(models.Model):
    """A like or follow between imported rows that was removed here, so no import brings it back.

    A trigger writes it. A foreign key would make an unlike lock its account after its like, and
    deadlock with a suspension, which locks them the other way round.
    """

    class Kind(models.TextChoices):
        LIKE = "like"
        FOLLOW = "follow"

    pk = models.CompositePrimaryKey("user_id", "target_id", "kind")
    user_id = models.BigIntegerField()
    target_id = models.BigIntegerField(help_text="The liked post, or the followed account.")
    kind = models.CharField(choices=Kind)

    def __str__(self) -> str:
        return f"Removed {self.kind} of {self.target_id} by account {self.user_id}"
