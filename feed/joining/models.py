from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils import timezone

from engagement.keys import CascadeKey
from feed.models import User

MAX_USES = 100_000
MAX_MESSAGE = 2_000


class Invitation(models.Model):
    """A link to the sign-up form. Only a hash is kept, so a copy of the database admits nobody."""

    digest = models.BinaryField(unique=True)
    hint = models.CharField(max_length=4, help_text="How its code starts.")
    name = models.CharField(max_length=80)
    maker_name = models.CharField()
    uses = models.IntegerField(db_default=0, default=0)
    max_uses = models.IntegerField(null=True)
    created_at = models.DateTimeField(db_default=Now())
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(uses__lte=F("max_uses")), name="within_max_uses")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def ended(self) -> str:
        """Why it admits nobody, or "" while it works."""
        if self.revoked_at:
            return "revoked"
        if self.uses == self.max_uses:
            return "used up"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else ""


class Mailing(models.Model):
    """A batch of invitations to imported members, which the worker sends a few at a time."""

    message = models.TextField(max_length=MAX_MESSAGE, blank=True)
    origin = models.CharField(help_text="Where it was asked for, for a site with no set address.")
    size = models.IntegerField(help_text="The most members that it invites.")
    sent = models.IntegerField(db_default=0, default=0)
    last_user_id = models.BigIntegerField(db_default=0, default=0)
    created_at = models.DateTimeField(db_default=Now())
    sent_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Mailing {self.pk}"


class Invitee(models.Model):
    """An imported member who has been mailed an invitation, and gets no other."""

    user = CascadeKey(User, related_name="invited")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user"], name="one_invitation_each")]

    def __str__(self) -> str:
        return f"Invitation of account {self.user_id}"


class PendingEmail(models.Model):
    """An address that an account has given. It counts for nothing until it is verified."""

    user = CascadeKey(User, related_name="+")
    address = models.EmailField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user"], name="one_pending_email_each")]

    def __str__(self) -> str:
        return f"Pending address of account {self.user_id}"


class VerificationMail(models.Model):
    """A request to verify an address, kept for a day to limit how many are sent."""

    user_id = models.BigIntegerField(db_index=True)
    mailbox = models.CharField(db_index=True, help_text="A keyed hash. Empty if none was sent.")
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    def __str__(self) -> str:
        return f"Verification mail for account {self.user_id}"
