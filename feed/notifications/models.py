"""Apart from a recipient, nothing here is a foreign key: no post or account waits for a notice."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from engagement.keys import CascadeKey
from feed.models import Post, User

NO_POST = 0


class Kind(models.TextChoices):
    LIKE = "like"
    REPLY = "reply"
    MENTION = "mention"
    FOLLOW = "follow"
    MODERATION = "moderation"


class Notification(models.Model):
    """A line of a member's list: all events of one kind about one post, or one decision."""

    recipient = CascadeKey(User, related_name="+", db_index=True)
    kind = models.CharField(choices=Kind)
    post_id = models.BigIntegerField(db_default=NO_POST)
    count = models.BigIntegerField(db_default=1, help_text="As of the job's last run.")
    position = models.BigIntegerField(
        db_default=models.Func(template="nextval('notifications_event_id_seq')"),
        help_text="Its newest event's id. A decision takes a number from the same sequence.",
    )
    read_through = models.BigIntegerField(db_default=0, help_text="Later events are unread.")
    updated_at = models.DateTimeField(db_default=Now(), db_index=True)
    summary = models.CharField(db_default="", help_text="What a moderator decided.")
    message = models.TextField(db_default="", help_text="The moderator's own words.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["post_id", "kind", "recipient"],
                condition=~Q(kind="moderation"),
                name="one_notification_each",
            )
        ]
        indexes = [
            models.Index(
                fields=["recipient", "position"], condition=Q(count__gt=0), name="notification_list"
            ),
            models.Index(
                fields=["recipient", "position"],
                condition=Q(count__gt=0, position__gt=models.F("read_through")),
                name="notification_unread",
            ),
        ]

    def __str__(self) -> str:
        return f"Notification of {self.kind} for account {self.recipient_id}"


class Event(models.Model):
    """One like, reply, mention or follow. It outlives an undo, so doing it again is no news.

    Only one job writes events at a time, so their ids are in the order of their commits.
    """

    notification_id = models.BigIntegerField()
    kind = models.CharField(choices=Kind)
    actor_id = models.BigIntegerField()
    post_id = models.BigIntegerField(help_text="The reply, or the post that is liked or mentions.")
    counted = models.BooleanField(db_default=True, help_text="False once it is seen to be undone.")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["notification_id", "actor_id", "post_id"], name="one_event_each"
            )
        ]
        indexes = [
            models.Index(
                fields=["notification_id", "id"], condition=Q(counted=True), name="event_counted"
            ),
            models.Index(fields=["actor_id"], condition=~Q(kind="like"), name="event_by_actor"),
            models.Index(fields=["post_id"], condition=~Q(kind="like"), name="event_by_post"),
        ]

    def __str__(self) -> str:
        return f"Event of {self.kind} by account {self.actor_id}"


class RemovedMention(models.Model):
    """An account that a post named before an edit, and does not name now."""

    pk = models.CompositePrimaryKey("post", "recipient_id")
    post = CascadeKey(Post, related_name="+")
    recipient_id = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Removed mention of account {self.recipient_id} in post {self.post_id}"


# The job's queues. Writers only append to them, so none waits for another.


class PendingEvent(models.Model):
    """A reply, mention or follow that is in no notification yet."""

    recipient_id = models.BigIntegerField()
    kind = models.CharField(choices=Kind)
    about_id = models.BigIntegerField(help_text="The notification's post.")
    actor_id = models.BigIntegerField()
    post_id = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Pending {self.kind} for account {self.recipient_id}"


class Recheck(models.Model):
    """A change that may have undone events, or restored them. migrations/rechecks.sql adds it."""

    class Of(models.TextChoices):
        ACTOR = "actor"
        POST = "post"
        LIKES = "likes"  # Of a post.
        MUTES = "mutes"  # Of a recipient.

    of = models.CharField(choices=Of)
    key = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Recheck of {self.of} {self.key}"


class LikeRange(models.Model):
    """Ids of likes that have yet to be read, or to be read again."""

    after = models.BigIntegerField()
    through = models.BigIntegerField(null=True, help_text="Empty for all likes still to come.")
    writers = ArrayField(
        models.CharField(), default=list, help_text="The open transactions that may add to it."
    )

    def __str__(self) -> str:
        return f"Likes after {self.after}"


# Mail


class Subscription(models.Model):
    """A member's wish for mail. It holds while their address is verified."""

    user = CascadeKey(User, related_name="+")
    origin = models.CharField(help_text="Where it was asked for, for a site with no set address.")
    mailed_through = models.BigIntegerField(default=0, help_text="A notification's position.")
    mailed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user"], name="one_subscription_each")]

    def __str__(self) -> str:
        return f"Subscription of account {self.user_id}"
