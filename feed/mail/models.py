from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now


class OutgoingMail(models.Model):
    """A message that the mail server has not accepted yet. It is deleted once it has."""

    sender = models.CharField()
    recipients = ArrayField(models.CharField())
    content = models.BinaryField(help_text="The whole message, as it goes to the server.")
    created_at = models.DateTimeField(db_default=Now())
    next_attempt_at = models.DateTimeField(db_default=Now(), db_index=True)
    attempts = models.IntegerField(default=0)
    server_error = models.CharField(blank=True, help_text="Why the server could not be used.")

    def __str__(self) -> str:
        return f"Mail {self.pk}"
